# shellcheck shell=bash
# What the tests of the npm package need: the oldest Node and yeoman-generator that it supports.
part npm-package generators
tool node-20 node_of_version 20
tool yeoman-generator-5 from_npm yeoman-generator@5.10.0 --legacy-peer-deps
