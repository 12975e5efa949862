# shellcheck shell=bash
# The checker of GitHub workflows: conda-forge's build where micromamba is at hand, else from source.

actionlint_of_version() {
    if command -v micromamba >/dev/null; then
        from_conda "$1" "actionlint=$2"
    else
        command -v go >/dev/null || debian golang-go
        GOBIN=$1/bin GOTOOLCHAIN=auto go install "github.com/rhysd/actionlint/cmd/actionlint@v$2"
    fi
}

tool actionlint actionlint_of_version 1.7.12
