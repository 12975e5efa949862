# shellcheck shell=bash
# What scripts/release needs: Zig, which links for any version of glibc, and Rust for both processors.
part packaging
tool zig from_pypi cargo-zigbuild==0.24.0 ziglang==0.15.2
if command -v micromamba >/dev/null; then
    tool rust-linux from_conda rust=1.96.0 rust-std-{x86_64,aarch64}-unknown-linux-gnu=1.96.0
else
    rustup target add {x86_64,aarch64}-unknown-linux-gnu
fi
