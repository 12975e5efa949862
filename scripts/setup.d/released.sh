# shellcheck shell=bash
# The program of release 0.1.0, whose stored files today's must open: released/bin/fusejail.
tool released from_history "$RELEASED" dev
