# shellcheck shell=bash
# What scripts/lib/package.sh and scripts/check-install need.
debian binutils curl fuse3 git groff-base python3-venv
part generators npm-package
tool python-packaging from_pypi pipx==1.18.4 wheel==0.48.0
