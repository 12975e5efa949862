# shellcheck shell=bash
# All that scripts/test needs.
part released system containers daily generators git mcp npm-package-tests
