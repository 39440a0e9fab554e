# With Podman or buildah, build with --format docker, or the health check is dropped.
# Any Debian-like image with Python 3.11 or later and its venv module will do.
ARG BASE=python:3.15-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/kosyak
COPY . /src
# For a package mirror: these optional secrets and this argument do not reach the image.
ARG PIP_INDEX_URL
RUN --mount=type=secret,id=pip-conf,target=/etc/pip.conf \
    --mount=type=secret,id=pip-cert,target=/run/pip-cert \
    if [ -s /run/pip-cert ]; then export PIP_CERT=/run/pip-cert; fi \
    && /opt/kosyak/bin/pip install --quiet --no-cache-dir \
        --constraint /src/deploy/constraints.txt '/src[postgres,web,otel]'

FROM ${BASE}
RUN groupadd --gid 10001 kosyak \
    && useradd --uid 10001 --gid 10001 --no-log-init --home-dir /data kosyak \
    && install -d -o kosyak -g kosyak -m 0750 /data
COPY --from=build /opt/kosyak /opt/kosyak
# [::] is every address, of IPv4 and IPv6.
# With these addresses the server refuses to start without KOSYAK_API_KEY or KOSYAK_ALLOW_ANONYMOUS.
ENV PATH=/opt/kosyak/bin:/usr/local/bin:/usr/bin:/bin \
    KOSYAK_LISTEN=[::]:50051 \
    KOSYAK_HTTP=[::]:8080 \
    KOSYAK_STORE=/data/kosyak.db
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 50051 8080
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s CMD ["kosyak", "health"]
# No shell in between, so SIGTERM reaches the server.
ENTRYPOINT ["kosyak"]
CMD ["serve"]
