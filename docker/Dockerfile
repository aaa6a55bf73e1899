# From the repository's root: docker build -f docker/Dockerfile -t flumecast .
FROM python:3.14-slim AS base
ENV PATH=/opt/flumecast/bin:$PATH PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

FROM base AS light
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY service service
COPY offline offline
RUN python -m venv /opt/flumecast && /opt/flumecast/bin/pip install .

# lvpyio, the "davis" extra, may not be redistributed, so no image has it.
FROM light AS full
RUN /opt/flumecast/bin/pip install ".[train]"

FROM base AS runtime
RUN useradd --uid 10001 --create-home flumecast && install -d -o flumecast /data /models
COPY docker/healthcheck.py /opt/healthcheck.py
# The home folder may be read-only, and matplotlib keeps a list of fonts.
ENV MPLCONFIGDIR=/tmp/matplotlib
ENV FLUMECAST_HOST=0.0.0.0 FLUMECAST_DATA=/data FLUMECAST_MODELS=/models
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m CMD ["python", "/opt/healthcheck.py"]
ENTRYPOINT ["flumecast"]

FROM runtime AS demo
COPY --from=full /opt/flumecast /opt/flumecast
ENV NUMBA_CACHE_DIR=/data/numba
CMD ["demo", "--host", "0.0.0.0", "--port", "8000", "--cache", "/data/demo", "--no-browser"]

FROM runtime AS server
COPY --from=light /opt/flumecast /opt/flumecast
CMD ["serve"]
