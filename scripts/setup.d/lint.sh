# shellcheck shell=bash
# What scripts/lint needs besides the Rust toolchain.
command -v shellcheck >/dev/null || debian shellcheck
command -v vagrant >/dev/null || debian vagrant
debian python3-venv
tool python-lint from_pypi ruff==0.17.8 mypy==2.5.0
part actionlint macos-target npm-package
