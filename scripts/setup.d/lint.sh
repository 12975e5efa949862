# shellcheck shell=bash
# What scripts/lint needs besides the Rust toolchain.
command -v shellcheck >/dev/null || debian shellcheck
command -v vagrant >/dev/null || debian vagrant
part actionlint macos-target npm-package
