# shellcheck shell=bash
# Debian 12, with Linux 6.1, for scripts/test-guests.
. scripts/lib/guest.sh
guest 12 bookworm
