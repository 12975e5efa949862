# shellcheck shell=bash
# What scripts/check-install needs.
debian dpkg-dev fuse3 git man-db
part generators
