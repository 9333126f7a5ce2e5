# The image for `tablehaul submit --engine kubernetes`:
#   make package && docker build --tag tablehaul .
# BASE may be any Debian or Ubuntu image, such as one that has your ODBC drivers.
ARG BASE=debian:12-slim
FROM ${BASE}

# The package depends on ca-certificates.
RUN --mount=type=bind,source=dist,target=/mnt \
    apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /mnt/tablehaul_*_amd64.deb \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home tablehaul \
    && install --directory --owner tablehaul --group tablehaul /job

# By number, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
WORKDIR /job
ENTRYPOINT ["tablehaul"]
CMD ["--help"]
