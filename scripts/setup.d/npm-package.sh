# shellcheck shell=bash
# What building and checking the npm package in bindings/node needs.
part node
[ bindings/node/node_modules/.package-lock.json -nt bindings/node/package-lock.json ] ||
    in_npm_package npm ci --ignore-scripts --no-audit --no-fund --loglevel error >&2
