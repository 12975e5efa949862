# shellcheck shell=bash
# All that scripts/test needs.
part system sockets containers daily generators git mcp network npm-package-tests toolchains
# Last, since it starts from the dependencies of a build that may still be under way.
part released
