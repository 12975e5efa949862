# shellcheck shell=bash
# Programs that need Unix sockets of their own, and runtimes with their own ways to find a host or a home.
part node
debian default-jdk-headless musl-tools
tool tsx from_npm tsx@4.23.16
