name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile default --no-self-update
          rustup default 1.95
      - name: Lint
        run: cargo clippy --workspace --all-targets --locked -- -D warnings
      - name: Build
        run: cargo build --workspace --locked
      - name: Run the unit tests, which need no mount
        run: |
          cargo test --workspace --exclude fusejail-node --locked --no-fail-fast --lib --bins
          cargo test --locked --package fusejail-policy --test folding
      # A person has to turn on macFUSE's extension, which a hosted runner may not allow.
      - name: Run confined commands
        continue-on-error: true
        timeout-minutes: 10
        run: |
          brew install --cask macfuse
          scripts/test-macos
