# shellcheck shell=bash disable=SC2154,SC2164
# Part of scripts/check-install: the Debian package, in a root of its own.
way "the .deb"
root=$home/root
profile=$root/etc/apparmor.d/fusejail
package=$(echo "$release"/fusejail_*_"${DEBIAN_ARCH[$arch]}".deb)

# dpkg_with_apparmor STATUS ARG...: dpkg in $root, where AppArmor's parser exits with STATUS.
dpkg_with_apparmor() {
    printf '#!/bin/sh\nexit %s\n' "$1" | install /dev/stdin "$home/apparmor_parser"
    PATH=$home:$PATH:/usr/sbin:/sbin dpkg --root "$root" --log /dev/null --force-not-root \
        --force-script-chrootless --ignore-depends fusejail,fuse3,libc6,libgcc-s1 "${@:2}" >/dev/null
}

apt-get -qq --simulate --reinstall --allow-downgrades install "$package" >/dev/null
mkdir -p "$root"/{var/lib/dpkg,etc/apparmor.d}
dpkg_with_apparmor 1 --install "$package"
[ ! -e "$profile" ] || die "the profile was given to an AppArmor that cannot parse it"
dpkg_with_apparmor 0 --install "$package"
cmp "$checkout/packaging/apparmor/fusejail" "$profile"
confines "$root/usr/bin/fusejail"

for page in "$root"/usr/share/man/man1/fusejail{,-run}.1.gz; do
    warnings=$(zcat "$page" | groff -k -t -man -Tutf8 -wmac -z 2>&1)
    [ -z "$warnings" ] || die "${page##*/}: $warnings"
done
zgrep -q -- strict "$root/usr/share/man/man1/fusejail-run.1.gz"
grep -q strict "$root/usr/share/bash-completion/completions/fusejail"

dpkg_with_apparmor 0 --remove fusejail
left=$(find "$root" -type f -not -path "$root/var/lib/dpkg/*")
[ -z "$left" ] || die "removing the package left $left"
