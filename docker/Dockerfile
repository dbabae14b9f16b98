# Build from the checkout's root:  docker build -f docker/Dockerfile --target cpu .

# wordllama has no wheel for Python 3.15. This stage has the compiler, and the images don't.
FROM python:3.15 AS wheels
RUN --mount=target=/source \
    pip wheel --no-deps --wheel-dir /wheels -c /source/constraints.txt wordllama

FROM python:3.15-slim AS base
RUN useradd --uid 10001 --home-dir /data --shell /usr/sbin/nologin traitmark \
    && install -d -o traitmark -g traitmark -m 700 /data \
    && python -m venv /opt/traitmark
ENV PATH=/opt/traitmark/bin:$PATH \
    PIP_NO_CACHE_DIR=1 \
    PIP_FIND_LINKS=/wheels \
    PYTHONUNBUFFERED=1 \
    HF_HUB_CACHE=/opt/models \
    TRAITMARK_HOME=/data \
    TRAITMARK_CACHE=/data/cache
WORKDIR /data
EXPOSE 8000
CMD ["traitmark", "up", "--host=0.0.0.0"]

FROM base AS cpu
# PyTorch's index of CPU builds. Without it, torch brings gigabytes of CUDA libraries along.
ARG TORCH_CPU_INDEX=""
ARG FETCH_RECIPES=""
RUN --mount=target=/source --mount=from=wheels,source=/wheels,target=/wheels \
    pip install --no-deps -c /source/constraints.txt \
        ${TORCH_CPU_INDEX:+--index-url "$TORCH_CPU_INDEX"} torch \
    && sh /source/docker/install.sh $FETCH_RECIPES
ENV HF_HUB_OFFLINE=1
USER 10001

# torch's usual build carries CUDA. The host gives the driver, through NVIDIA's container toolkit.
FROM base AS cuda
ARG FETCH_RECIPES=""
RUN --mount=target=/source --mount=from=wheels,source=/wheels,target=/wheels \
    sh /source/docker/install.sh $FETCH_RECIPES
ENV HF_HUB_OFFLINE=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001
