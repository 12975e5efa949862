# shellcheck shell=bash disable=SC2154,SC2164
# Part of scripts/check-install: the ways that compile. To save time, these are debug builds, which
# share target/.
builds=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_INCREMENTAL=0

way "cargo install --git"
cargo install --quiet --debug --locked --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" \
    --root "$home/cargo" --target-dir "$builds" fusejail
confines "$home/cargo/bin/fusejail"

# Cargo's own check would build each crate with other features, and so all dependencies again.
echo "== cargo package, and a build of what it packed"
cd "$checkout"
cargo package --quiet --locked --allow-dirty --no-verify --workspace --exclude fusejail-node --target-dir "$work"
patches=()
for file in "$work"/package/*.crate; do
    crate=$(basename "$file" "-$VERSION.crate")
    mkdir "$work/$crate"
    tar -xf "$file" -C "$work/$crate" --strip-components 1
    ls "$work/$crate"/{README.md,LICENSE-APACHE,LICENSE-MIT} >/dev/null
    [ "$crate" = fusejail ] || patches+=(--config "patch.crates-io.$crate.path='$work/$crate'")
done
(cd "$work/fusejail" && cargo build --quiet "${patches[@]}" --target-dir "$builds")
way "that build"
confines "$builds/debug/fusejail"
