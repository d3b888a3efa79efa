# From the project's root:
#   docker build -f docker/Dockerfile -t mcmcd .
#   export MCMCD_TOKEN=$(openssl rand -hex 32)
#   docker run -p 127.0.0.1:8080:8080 -v mcmcd:/data -e MCMCD_TOKEN mcmcd
FROM debian:12-slim AS base
COPY docker/install-packages docker/packages.txt /src/docker/

FROM base AS build
WORKDIR /src
RUN docker/install-packages build
COPY . .
RUN make CFLAGS=-O2

FROM base
RUN /src/docker/install-packages image run \
    && rm -rf /src /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin mcmcd \
    && install -d -o mcmcd -g mcmcd -m 700 /data
COPY --from=build /src/build/mcmcd /src/docker/entrypoint /usr/local/bin/
USER 10001
WORKDIR /data
VOLUME /data
# This is beyond loopback, so the daemon starts only with MCMCD_TOKEN or MCMCD_TOKEN_FILE set.
ENV MCMCD_LISTEN=0.0.0.0:8080 MCMCD_DB=/data/mcmcd.db
EXPOSE 8080
# The certificate, if there is one, does not name the loopback address.
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD at="127.0.0.1:${MCMCD_LISTEN##*:}/healthz"; \
        curl --noproxy '*' -fs "http://$at" || curl --noproxy '*' -fsk "https://$at"
ENTRYPOINT ["entrypoint"]
