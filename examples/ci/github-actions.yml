# Fails if the generator reaches for anything that it was not granted, and keeps the log either way.
# Save it in .github/workflows/, and put where fusejail's repository is in place of OWNER.
name: Scaffold

on: [push, pull_request]

permissions:
  contents: read

jobs:
  scaffold:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - id: generate
        uses: OWNER/fusejail@v0.2.0
        with:
          project: app
          run: npm create --yes vite@9 app -- --template react-ts --no-interactive
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.generate.outputs.log }}
        with:
          name: fusejail-log
          path: ${{ steps.generate.outputs.log }}
