# shellcheck shell=bash
# The tools whose settings the tests read, besides the package managers.
part node
debian maven

mise_of_version() {
    if command -v micromamba >/dev/null; then
        from_conda "$1" "mise=$2"
    else
        from_npm "$1" "@jdxcode/mise-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')@2026.9.15"
    fi
}

tool mise mise_of_version 2026.4.3
