# shellcheck shell=bash
# The oldest Node that the npm package supports.
part node
tool node-20 node_of_version 20
