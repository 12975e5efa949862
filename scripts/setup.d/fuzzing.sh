# shellcheck shell=bash
# The coverage-guided fuzzer that scripts/fuzz runs.
debian g++
tool cargo-fuzz from_crates --debug cargo-fuzz@0.13.2
