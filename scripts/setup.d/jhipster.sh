# shellcheck shell=bash
# The largest generator, for the tests that are too slow to run every time.
part node
tool jhipster from_npm generator-jhipster@9.4.0
