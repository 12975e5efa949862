# shellcheck shell=bash disable=SC2154,SC2164
# Part of scripts/check-install: a release needs no recent glibc, and its arm64 program starts.
[ "$arch" = x86_64 ] || die "a release is checked on x86-64"
debian qemu-user libc6-arm64-cross

way "the programs for both processors"
tar -xf "$release/fusejail-$VERSION.tgz"
for file in package/dist/fusejail.linux-{x64,arm64}{,.node}; do
    dpkg --compare-versions "$(glibc_of "$file")" le "$OLDEST_GLIBC" || die "$file needs glibc $(glibc_of "$file")"
done
tar -xf "$release/fusejail-$VERSION-aarch64-unknown-linux-gnu.tar.gz" --strip-components 1
dpkg-deb --extract "$release"/fusejail_*_arm64.deb .
python3 -m zipfile --extract "$release"/fusejail-*_aarch64.whl .
for copy in usr/bin/fusejail fusejail-*.data/scripts/fusejail package/dist/fusejail.linux-arm64; do
    cmp bin/fusejail "$copy"
done
arm64=(qemu-aarch64 -L /usr/aarch64-linux-gnu bin/fusejail)
[ "$(as_user "${arm64[@]}" --version)" = "fusejail $VERSION" ] || die "the arm64 program does not start"
as_user "${arm64[@]}" grant "$release" >/dev/null
[[ $(as_user "${arm64[@]}" grants) = *"$release"* ]] || die "the arm64 program lost a grant"
