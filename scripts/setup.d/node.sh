# shellcheck shell=bash
# Node 24 with npm: conda-forge's build where micromamba is at hand, else the npm package `node`.

node_of_version() {
    if command -v micromamba >/dev/null; then
        from_conda "$1" "nodejs=$2"
    else
        command -v npm >/dev/null || debian npm
        npm install --global --no-audit --no-fund --loglevel error --ignore-scripts \
            --prefix "$1" "node-linux-$(node -p process.arch)@$2" npm@11
    fi
}

tool node node_of_version 24
