# shellcheck shell=bash
# All that scripts/test needs.
part released system containers daily generators mcp npm-package-tests
