# shellcheck shell=bash
# What scripts/lint needs besides the Rust toolchain.
command -v shellcheck >/dev/null || debian shellcheck
part npm-package
