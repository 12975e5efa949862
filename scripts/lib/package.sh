# shellcheck shell=bash
# The forms in which fusejail is handed out. Source it after tools.sh, at the top of the checkout.
#
# Each pack_* writes one file to the folder OUTPUT. ARCH is x86_64 or aarch64, and PREFIX is what
# `lay_out` has made.

VERSION=$(sed -n '/^\[workspace.package\]/,/^$/s/^version = "\(.*\)"/\1/p' Cargo.toml)
export OLDEST_GLIBC=2.28
declare -A DEBIAN_ARCH=([x86_64]=amd64 [aarch64]=arm64) NODE_ARCH=([x86_64]=x64 [aarch64]=arm64)

# glibc_of FILE: the oldest version of glibc that can load it.
glibc_of() {
    readelf --version-info "$1" | grep -oP 'GLIBC_\K[0-9]+\.[0-9]+' | sort -V | tail -n 1
}

# lay_out PREFIX PROGRAM NATIVE: bin/ and share/. NATIVE, a build that runs here, writes the manual.
lay_out() {
    local share=$1/share
    [ "$("$3" --version)" = "fusejail $VERSION" ] || die "$3 is not fusejail $VERSION"
    install -D "$2" "$1/bin/fusejail"
    "$3" man "$share/man/man1"
    gzip -9n "$share"/man/man1/*
    "$3" completions bash | install -D -m 644 /dev/stdin "$share/bash-completion/completions/fusejail"
    "$3" completions zsh | install -D -m 644 /dev/stdin "$share/zsh/vendor-completions/_fusejail"
    "$3" completions fish | install -D -m 644 /dev/stdin "$share/fish/vendor_completions.d/fusejail.fish"
    install -D -m 644 -t "$share/fusejail/apparmor" packaging/apparmor/fusejail
    install -D -m 644 -t "$share/doc/fusejail" LICENSE-* packaging/deb/copyright
    install -D -m 644 -t "$share/doc/fusejail/docs" docs/*.md
}

# pack_archive OUTPUT ARCH PREFIX. Cargo.toml tells cargo-binstall the same names.
pack_archive() {
    local name=fusejail-$VERSION-$2-unknown-linux-gnu
    tar --create --gzip --file "$1/$name.tar.gz" --sort name --owner 0 --group 0 --numeric-owner \
        --transform "s,^\.,$name," -C "$3" .
}

# pack_deb OUTPUT ARCH PREFIX: also prints the package's path.
pack_deb() (
    root=$(mktemp -d)
    trap 'rm -rf "$root"' EXIT
    chmod 755 "$root"
    cp -a "$3" "$root/usr"
    install -D -t "$root/DEBIAN" packaging/deb/{postinst,prerm}
    (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    # To dpkg, a tilde is what sorts a pre-release before its release.
    version=${VERSION/-/\~}
    cat >"$root/DEBIAN/control" <<END
Package: fusejail
Version: $version
Architecture: ${DEBIAN_ARCH[$2]}
Maintainer: ${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk --apparent-size "$3" | cut -f1)
Depends: fuse3, libc6 (>= $(glibc_of "$3/bin/fusejail")), libgcc-s1 | libgcc1
Section: devel
Priority: optional
Description: confines code generators to their project
 fusejail runs a scaffolding tool in a FUSE view of the machine that holds only
 the project and the folders that were granted, and keeps a log of what it
 touched and what it was refused.
END
    package=$1/fusejail_${VERSION}_${DEBIAN_ARCH[$2]}.deb
    dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$package" >/dev/null
    echo "$package"
)

# pack_wheel OUTPUT ARCH PREFIX: the program as a wheel's script, so that no Python starts before it.
pack_wheel() (
    root=$(mktemp -d)
    trap 'rm -rf "$root"' EXIT
    name=$root/fusejail-${VERSION/-/}
    glibc=$(glibc_of "$3/bin/fusejail")
    install -D -t "$name.data/scripts" "$3/bin/fusejail"
    install -D -m 644 -t "$name.dist-info/licenses" LICENSE-*
    cat - README.md >"$name.dist-info/METADATA" <<END
Metadata-Version: 2.4
Name: fusejail
Version: ${VERSION/-/}
Summary: $(sed -n 's/^description = "\(.*\)"/\1/p' Cargo.toml)
License-Expression: MIT OR Apache-2.0
License-File: LICENSE-APACHE
License-File: LICENSE-MIT
Description-Content-Type: text/markdown

END
    cat >"$name.dist-info/WHEEL" <<END
Wheel-Version: 1.0
Generator: fusejail
Root-Is-Purelib: false
Tag: py3-none-manylinux_${glibc/./_}_$2
END
    "$FUSEJAIL_TOOLS/python-packaging/bin/wheel" pack --dest-dir "$1" "$root" >/dev/null
)

# pack_npm OUTPUT [ARCH PROGRAM ADDON]...: one package for all processors.
pack_npm() (
    root=$(mktemp -d) folder=$1
    trap 'rm -rf "$root"' EXIT
    cp -R bindings/node/{package.json,README.md,bin} "$root"
    in_npm_package node_modules/.bin/tsc --outDir "$root/dist"
    cp LICENSE-* "$root/dist"
    shift
    while [ $# -gt 0 ]; do
        install "$2" "$root/dist/fusejail.linux-${NODE_ARCH[$1]}"
        install "$3" "$root/dist/fusejail.linux-${NODE_ARCH[$1]}.node"
        shift 3
    done
    in_npm_package npm pack --ignore-scripts --loglevel error --pack-destination "$folder" "$root" >/dev/null
    [ -f "$folder/fusejail-$VERSION.tgz" ] || die "package.json does not have the version $VERSION"
)

# pack_all OUTPUT [ARCH PROGRAM ADDON]...: every form, and SHA256SUMS. The first program runs here.
pack_all() (
    prefixes=$(mktemp -d) folder=$1 native=$3
    trap 'rm -rf "$prefixes"' EXIT
    umask 022
    pack_npm "$@"
    shift
    while [ $# -gt 0 ]; do
        lay_out "$prefixes/$1" "$2" "$native"
        for form in archive deb wheel; do "pack_$form" "$folder" "$1" "$prefixes/$1" >/dev/null; done
        shift 3
    done
    cd "$folder" && sha256sum fusejail* >SHA256SUMS
)
