# shellcheck shell=bash
# All that scripts/test needs.
part released system containers generators mcp npm-package-tests
