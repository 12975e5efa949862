# shellcheck shell=bash
# The package managers that the tests run besides npm, pip, uv and cargo.
part node

# For a package whose install script only puts its own binary in place.
from_npm_with_script() {
    from_npm "$1" "$2"
    PATH=$FUSEJAIL_TOOLS/node/bin:$PATH npm --prefix "$1/lib/node_modules/${2%@*}" run --silent postinstall
}

go_of_version() {
    if command -v micromamba >/dev/null; then
        from_conda "$1" "go-nocgo=$2"
    else
        debian golang-go
        mkdir -p "$1/bin"
        ln -s /usr/bin/go "$1/bin/go"
    fi
}

tool pnpm from_npm_with_script pnpm@12.30.1
tool yarn-4 from_npm @yarnpkg/cli-dist@4.19.0
tool bun from_npm_with_script bun@1.5.0
tool go go_of_version 1.26.3
