# shellcheck shell=bash
# What the tests marked `#[ignore]` need.
part tests dotenv-generators jhipster poetry released
tool nx from_npm nx@24.1.1
