# Every part but the embedder. From the repository's root:
#   docker build --file deploy/Dockerfile --tag natvocab:0.1.0 .

# Numba keys its cache on the CPU's model, so pip compiles the kernels for one that every node covers.
# Polars needs x86-64-v3's instructions anyway, and without them the kernels are much slower.
FROM python:3.11-slim-bookworm AS amd64
ENV NUMBA_CPU_NAME=x86-64-v3 \
    NUMBA_CPU_FEATURES=""

FROM python:3.11-slim-bookworm AS arm64
ENV NUMBA_CPU_NAME=generic

# One of the stages above, so it has no tag.
# hadolint ignore=DL3006
FROM ${TARGETARCH}

# Without MALLOC_ARENA_MAX, glibc keeps what each of dozens of threads has freed.
ENV PATH=/app/bin:$PATH \
    MALLOC_ARENA_MAX=2

# The bytecode is valid whatever a registry or a runtime does to the files' times.
RUN --mount=type=bind,target=/source \
    python -m venv /app \
    && pip install --no-cache-dir --no-compile --constraint /source/requirements/dev.txt /source \
    && python -m compileall -qq -j 0 --invalidation-mode unchecked-hash -x '/tests/|/pip/' /app/lib \
    && mkdir /app/cache \
    && install -m 755 /source/deploy/entrypoint.sh /app/bin/entrypoint

# Nothing is written outside /tmp.
ENV HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/cache/numba \
    USER=natvocab \
    XDG_CACHE_HOME=/tmp/cache
USER 10001:10001
ENTRYPOINT ["entrypoint"]
CMD ["--help"]
