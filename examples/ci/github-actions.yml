# Fails if the generator reaches for anything that it was not granted, and keeps the log either way.
# Save it in .github/workflows/, and set the repository's variables FUSEJAIL_URL (where to clone
# fusejail from) and FUSEJAIL_COMMIT.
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
      # The package, unlike `cargo install`, brings the AppArmor profile that Ubuntu 24.04 needs.
      - name: Install fusejail
        env:
          FUSEJAIL_URL: ${{ vars.FUSEJAIL_URL }}
          FUSEJAIL_COMMIT: ${{ vars.FUSEJAIL_COMMIT }}
        run: |
          git clone "$FUSEJAIL_URL" "$RUNNER_TEMP/fusejail"
          cd "$RUNNER_TEMP/fusejail"
          git checkout "$FUSEJAIL_COMMIT"
          package=$(scripts/package-deb)
          sudo apt-get update
          sudo apt-get install --yes "$package"
          fusejail doctor
      - name: Generate
        id: generate
        run: |
          fusejail run --strict --project app -- \
            npm create --yes vite@9 app -- --template react-ts --no-interactive
      - name: Export the log
        if: ${{ !cancelled() && steps.generate.outcome != 'skipped' }}
        run: |
          fusejail log --json >"$RUNNER_TEMP/fusejail-log.jsonl"
          fusejail verify
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.generate.outcome != 'skipped' }}
        with:
          name: fusejail-log
          path: ${{ runner.temp }}/fusejail-log.jsonl
