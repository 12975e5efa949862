# shellcheck shell=bash
# What scripts/bench compares fusejail with, and the generators that it times.
part system generators released-optimised
debian bindfs bubblewrap ripgrep
