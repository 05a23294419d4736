# The Debian package, installed with all that it recommends. docs/install.md says how to run it.
FROM golang:1.26-bookworm AS build
ARG VERSION
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg --mount=type=cache,target=/root/.cache make dist

FROM debian:bookworm-slim
RUN --mount=from=build,source=/src/dist,target=/dist \
    useradd --uid 10001 --user-group --home-dir /var/lib/sayso --shell /usr/sbin/nologin sayso \
    && apt-get update \
    && apt-get install --yes --no-install-recommends /dist/*.deb bubblewrap python3 flite pocketsphinx pocketsphinx-en-us \
    && rm -rf /var/lib/apt/lists/*
USER 10001
WORKDIR /var/lib/sayso
VOLUME /var/lib/sayso
ENV SAYSO_DATA=/var/lib/sayso SAYSO_LISTEN=0.0.0.0:8080
EXPOSE 8080 8443 8443/udp
ENTRYPOINT ["sayso"]
CMD ["serve"]
