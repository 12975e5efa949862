# shellcheck shell=bash
# The standard library for macOS, with which clippy checks the code for it. `for_macos` uses it.
if [ ! -d "$(rustc --print target-libdir --target aarch64-apple-darwin)" ]; then
    if command -v micromamba >/dev/null; then
        tool rust-macos from_conda rust=1.96.0 rust-std-aarch64-apple-darwin=1.96.0
    else
        rustup target add aarch64-apple-darwin
    fi
fi
