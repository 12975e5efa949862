# shellcheck shell=bash
# Generators whose projects need a .env, for the tests that are too slow to run every time.
part node
tool sv from_npm sv@0.17.1
tool create-t3-app from_npm create-t3-app@7.40.0
