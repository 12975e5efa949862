# shellcheck shell=bash
# The tools whose settings the tests read, besides the package managers.
part node
debian maven
tool mise from_npm "@jdxcode/mise-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')@2026.9.15"
