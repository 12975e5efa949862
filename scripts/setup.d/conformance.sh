# shellcheck shell=bash
# The outside suites that scripts/conformance runs, and the filesystems it prints beside fusejail.
part system
debian bindfs fuse-overlayfs libacl1-dev
tool pjdfstest from_crates --debug pjdfstest@0.2.2
tool fsx from_crates --debug fsx@0.3.2
