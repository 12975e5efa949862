name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The tests build the last release.
          fetch-depth: 0
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile default --target aarch64-apple-darwin --no-self-update
          rustup default 1.95
      # The AppArmor profile covers only an installed fusejail, not the one that the tests build.
      - name: Allow user namespaces on this runner
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # Started by root, the tests cover an ordinary user too.
      - name: Run all checks
        run: |
          # The checkout belongs to another user than root.
          sudo git config --system --add safe.directory '*'
          # A program built here needs a newer glibc than Debian 12 has.
          sudo env PATH="$PATH" RUSTUP_HOME="$HOME/.rustup" CI=true GUEST=13 .ci/run
