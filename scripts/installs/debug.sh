# shellcheck shell=bash disable=SC2154
# Part of scripts/check-install: packs the debug build as `release`.

# These targets get the features that the tests' dependencies have, so nothing is compiled twice.
cargo build --quiet --locked --workspace --lib --bins --examples
for file in fusejail libfusejail_node.so; do
    strip -o "$work/$file" "${CARGO_TARGET_DIR:-target}/debug/$file"
done
release=$work/release
mkdir "$release"
pack_all "$release" "$arch" "$work"/{fusejail,libfusejail_node.so}
