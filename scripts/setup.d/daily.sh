# shellcheck shell=bash
# The shells, browser, watchers and coding agents of daily work.
part package-managers
debian zsh fish chromium
tool claude-code from_npm_with_script @anthropic-ai/claude-code@2.1.358
tool codex from_npm @openai/codex@0.177.3
tool gemini-cli from_npm @google/gemini-cli@0.72.0
tool watchers from_npm vitest@5.1.2 typescript@5.7.2
