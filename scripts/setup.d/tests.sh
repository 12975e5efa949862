# shellcheck shell=bash
# All that scripts/test needs, but for the tests marked `#[ignore]`.
part system sockets containers daily generators git mcp network npm-package-tests toolchains
