# shellcheck shell=bash
# Release 0.1.0 as its users have it, for comparisons of speed: released-optimised/bin/fusejail.
tool released-optimised from_history "$RELEASED" release
