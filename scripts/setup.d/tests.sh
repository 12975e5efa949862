# shellcheck shell=bash
# All that scripts/test needs.
part system generators mcp node-20 npm-package
