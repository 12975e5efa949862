# shellcheck shell=bash
# All that scripts/test needs.
part system containers generators mcp node-20 npm-package
