name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --no-self-update
          rustup default 1.95
      - name: Build
        run: |
          scripts/release
          test -f "target/dist/fusejail-${GITHUB_REF_NAME#v}.tgz" || { echo "The tag is not Cargo.toml's version"; exit 1; }
      # Only the .deb's own path has an AppArmor profile.
      - name: Install each file, and confine a generator with it
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          scripts/check-install target/dist
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: target/dist

  # A job of its own, so that no dependency's code runs beside a token that can write.
  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Attach the files to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
