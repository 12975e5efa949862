# shellcheck shell=bash
# What scripts/release needs: Zig, which links for any version of glibc, and Rust for both processors.
part packaging
tool zig from_pypi cargo-zigbuild==0.24.0 ziglang==0.15.2
if command -v micromamba >/dev/null; then
    # It has this version's library for arm64 only as source.
    tool rust-linux from_conda rust=1.96.0 rust-src=1.96.0
else
    rustup target add {x86_64,aarch64}-unknown-linux-gnu
fi
