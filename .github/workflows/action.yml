name: Action

on:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  scaffold:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: generate
        uses: ./
        with:
          project: app
          run: npm create --yes vite@9 app -- --template react-ts --no-interactive
      - env:
          LOG: ${{ steps.generate.outputs.log }}
        run: test -s app/src/App.tsx && grep -q App.tsx "$LOG"
