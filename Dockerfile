FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
RUN cargo build --release --locked --package attachd

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates curl ffmpeg fonts-dejavu-core libheif-examples \
        libreoffice-calc libreoffice-draw libreoffice-impress libreoffice-writer python3-venv \
        tesseract-ocr tesseract-ocr-eng tini \
    && rm -rf /var/lib/apt/lists/*

# The sandbox's Python, with the libraries that its tests use and a reader for Excel files.
COPY .ci/requirements/sandbox.txt /opt/sandbox/requirements.txt
RUN python3 -m venv /opt/sandbox \
    && /opt/sandbox/bin/pip install --no-cache-dir --requirement /opt/sandbox/requirements.txt \
        openpyxl==3.1.5

RUN useradd --uid 10001 --no-create-home --home-dir /var/lib/attachd --shell /usr/sbin/nologin attachd \
    && install --directory --owner attachd --group attachd --mode 700 /var/lib/attachd
COPY --from=build /source/target/release/attachd /usr/local/bin/attachd

# The OCR weights are outside the home, which is a volume. OCR_HUB may name a mirror of their hub.
ARG OCR_HUB
ENV XDG_CACHE_HOME=/opt/cache
RUN attachd setup ocr ${OCR_HUB:+--hub "$OCR_HUB"}

USER 10001:10001
ENV ATTACHD_DATA_DIR=/var/lib/attachd \
    ATTACHD_LISTEN=0.0.0.0:7340 \
    ATTACHD_SANDBOX_PYTHON=/opt/sandbox/bin/python
VOLUME /var/lib/attachd
EXPOSE 7340
HEALTHCHECK CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:7340/healthz"]
# tini reaps the programs that a killed worker leaves.
ENTRYPOINT ["tini", "--", "attachd"]
CMD ["serve"]
