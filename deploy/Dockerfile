# Build from the repository's root: docker build -f deploy/Dockerfile -t refiner .
FROM python:3.11-slim AS build

# EXTRAS=classic leaves torch out. Without a GPU, TORCH_INDEX set to PyTorch's index of CPU builds saves gigabytes.
ARG EXTRAS=classic,images
ARG TORCH_INDEX=
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt PATH=/opt/refiner/bin:$PATH
# Not every library has a wheel for every processor.
RUN apt-get update && apt-get install -y --no-install-recommends g++
COPY pyproject.toml constraints.txt README.md /src/
COPY refiner /src/refiner
COPY workers /src/workers
RUN python -m venv /opt/refiner \
    && if [ -n "$TORCH_INDEX" ]; then pip install --no-deps --index-url "$TORCH_INDEX" torch; fi \
    && pip install "/src[$EXTRAS]"

FROM python:3.11-slim
COPY --from=build /opt/refiner /opt/refiner
RUN useradd --uid 10001 --home-dir /data refiner && install -d -o refiner -m 700 /data
USER 10001
# Kernels are compiled for the processor that they run on, so the first start does that and the volume keeps them.
ENV PATH=/opt/refiner/bin:$PATH \
    REFINER_DATA_DIR=/data \
    REFINER_HOST=0.0.0.0 \
    NUMBA_CACHE_DIR=/data/cache/numba \
    HF_HOME=/data/cache/huggingface
VOLUME /data
EXPOSE 8470
HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8470/healthz', timeout=10)"]
ENTRYPOINT ["refiner"]
CMD ["serve"]
