# An image with fusejail, Node and git. docs/containers.md says how to run it.
#
#   podman build --tag fusejail .
#   docker build --tag fusejail --file Containerfile .
#
# BASE can be any Debian or Ubuntu image whose C library is no older than BUILDER's.
ARG BUILDER=rust:1.95-bookworm
ARG BASE=node:24-bookworm-slim

FROM ${BUILDER} AS build
WORKDIR /source
COPY . .
RUN scripts/package-deb --output /packages

FROM ${BASE}
COPY --from=build /packages /tmp/packages
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git /tmp/packages/fusejail_*.deb \
    && rm -rf /tmp/packages /var/lib/apt/lists/*
WORKDIR /work
CMD ["fusejail", "doctor"]
