# shellcheck shell=bash
# Where scripts/setup installs programs, and how. Each has a prefix of its own, $FUSEJAIL_TOOLS/NAME,
# with its commands in bin/. tests/e2e/harness/tools.rs knows the same default places.

if [ "$(id -u)" = 0 ]; then
    # Tests started by root also run as an ordinary user, who cannot read root's home folder.
    export FUSEJAIL_TOOLS=${FUSEJAIL_TOOLS:-/opt/fusejail-tools}
else
    export FUSEJAIL_TOOLS=${FUSEJAIL_TOOLS:-$HOME/.cache/fusejail-tools}
fi

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# debian PACKAGE...: installs those that are missing.
debian() {
    local package missing=()
    command -v dpkg-query >/dev/null || {
        echo "${0##*/}: this is not Debian or Ubuntu; make sure that you have: $*" >&2
        return
    }
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "${0##*/}: installing ${missing[*]}" >&2
    # Setups may run at once, and apt does not wait for the lock of its lists.
    as_root flock /var/lib/apt apt-get -qq update
    as_root flock /var/lib/apt env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}" >/dev/null
}

# tool NAME INSTALLER ARG...: runs `INSTALLER PREFIX ARG...`, unless just that has been done.
# A changed pin or an interrupted installation starts again from an empty prefix.
tool() (
    local prefix=$FUSEJAIL_TOOLS/${1:?} stamp=$FUSEJAIL_TOOLS/.stamps/$1 installer=$2
    shift 2
    umask 022
    mkdir -p "${stamp%/*}"
    exec 9>>"$stamp"
    flock 9
    [ -d "$prefix" ] && [ "$(cat "$stamp")" = "$installer $*" ] && return
    echo "${0##*/}: installing $* in $prefix" >&2
    : >"$stamp"
    rm -rf "$prefix"
    "$installer" "$prefix" "$@" >&2
    echo "$installer $*" >"$stamp"
)

# Installers for `tool`.

from_npm() {
    PATH=$FUSEJAIL_TOOLS/node/bin:$PATH \
        npm install --global --ignore-scripts --no-audit --no-fund --loglevel error --prefix "$@"
}

from_pypi() {
    # The system's Python, which every user can read, rather than one in a home folder.
    /usr/bin/python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

from_conda() {
    micromamba create --quiet --yes --channel conda-forge --prefix "$@" ||
        die "micromamba could not install ${*:2}; \`micromamba search\` shows which versions there are"
}

from_crates() {
    cargo install --quiet --locked --root "$@"
}

# The commit of release 0.1.0.
export RELEASED=451c6c0bafa610c99e7cee4209571dcc6180d778

# from_history PREFIX COMMIT PROFILE: fusejail as it was. It starts from a copy of the dependencies
# that target/ holds, since a build there would overwrite today's program.
from_history() {
    local folder=${3/dev/debug} built=${CARGO_TARGET_DIR:-target}
    git cat-file -e "$2" || die "this clone lacks commit $2; run git fetch --unshallow"
    mkdir -p "$1/source/target/$folder"
    git archive "$2" | tar -xmC "$1/source"
    [ ! -d "$built/$folder/deps" ] || flock "$built/$folder/.cargo-lock" \
        cp -a "$built/$folder"/{.fingerprint,build,deps} "$1/source/target/$folder"
    (cd "$1/source" && CARGO_INCREMENTAL=0 cargo build --quiet --locked --profile "$3" --target-dir target)
    install -D "$1/source/target/$folder/fusejail" "$1/bin/fusejail"
    rm -rf "$1/source"
}

# in_npm_package COMMAND...: runs it in bindings/node, with the Node that scripts/setup installs.
in_npm_package() (
    cd bindings/node && PATH=$FUSEJAIL_TOOLS/node/bin:$PATH "$@"
)

# for_macos COMMAND...: runs it with a Rust that has the standard library for macOS.
for_macos() {
    if [ -d "$FUSEJAIL_TOOLS/rust-macos" ]; then
        PATH=$FUSEJAIL_TOOLS/rust-macos/bin:$PATH CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/macos "$@"
    else
        "$@"
    fi
}

# use_release: sets FUSEJAIL to a fresh release build, unless it names a program already.
use_release() {
    if [ -z "${FUSEJAIL:-}" ]; then
        cargo build --release --locked --quiet
        FUSEJAIL=${CARGO_TARGET_DIR:-target}/release/fusejail
    fi
    FUSEJAIL=$(realpath "$FUSEJAIL")
    export FUSEJAIL
}
