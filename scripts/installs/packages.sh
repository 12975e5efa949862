# shellcheck shell=bash disable=SC2154,SC2164
# Part of scripts/check-install: the archive, the wheel and the npm package.
(cd "$release" && sha256sum --check --quiet SHA256SUMS)

way "the archive"
mkdir "$home/.local"
tar -xf "$release/fusejail-$VERSION-$arch-unknown-linux-gnu.tar.gz" -C "$home/.local" --strip-components 1
confines "$home/.local/bin/fusejail"

# The names from which cargo-binstall would fetch and unpack it.
binstall() {
    sed -n "s/^$1 = \"\(.*\)\"/\1/p" "$checkout/Cargo.toml" |
        sed "s/{ \(name\|bin\) }/fusejail/g; s/{ version }/$VERSION/g; s/{ target }/$arch-unknown-linux-gnu/g"
}
tar -tf "$release/$(basename "$(binstall pkg-url)")" "$(binstall bin-dir)" >/dev/null

way "uvx"
confines "$FUSEJAIL_TOOLS/uv/bin/uvx" --quiet --offline --no-index --find-links "$release" fusejail

way "pipx install"
# Its first use fetches pip, so it keeps the caller's settings.
PIPX_HOME=$home/pipx PIPX_BIN_DIR=$home/bin PIPX_MAN_DIR=$home/man \
    "$FUSEJAIL_TOOLS/python-packaging/bin/pipx" install --quiet "$release"/fusejail-*_"$arch".whl
confines "$home/bin/fusejail"

npm_install=(npm install --offline --no-audit --loglevel error "$release/fusejail-$VERSION.tgz")
way "npm install --global"
as_user "${npm_install[@]}" --global --prefix "$home/npm" >/dev/null
confines "$home/npm/bin/fusejail"

way "npm install, in the project"
echo '{}' >package.json
as_user "${npm_install[@]}" >/dev/null
as_user node -e 'new (require("fusejail").AccessControl)({ project: "." }).assert({ path: "a", operation: "write" })'
printf '#!/bin/sh\ntouch %q\n' "$home/planted-ran" | install /dev/stdin node_modules/.bin/uname
[[ $(as_user npx --offline fusejail run -- true 2>&1) = *"could replace"* ]] || die "no warning of its place"
[ ! -e "$home/planted-ran" ] || die "the package's bin ran a program of the project"
