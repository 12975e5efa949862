# shellcheck shell=bash
# All that scripts/test needs.
part system containers generators mcp npm-package-tests
