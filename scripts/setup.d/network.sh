# shellcheck shell=bash
# The clients and the private registry that the tests of the guarded network run.
part package-managers
debian curl maven wget
tool yarn-1 from_npm yarn@1.22.22
tool verdaccio from_npm verdaccio@6.10.4
