# shellcheck shell=bash
# Debian 13, with Linux 6.12, for scripts/test-guests.
. scripts/lib/guest.sh
guest 13 trixie docker-cli
