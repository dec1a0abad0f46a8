# One node, on PostgreSQL and S3. `.env` beside this file holds POSTGRES_PASSWORD and S3_SECRET_KEY,
# and `attachd.env` any further variables of the server, such as a model's key.
name: attachd

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: attachd
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in .env}

services:
  attachd:
    build: ..
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}
    env_file:
      - {path: attachd.env, required: false}
    environment:
      <<: *s3-keys
      AWS_ENDPOINT: http://s3:8333
      AWS_REGION: us-east-1
      ATTACHD_STORAGE_BLOBS: s3://attachd/data
      ATTACHD_STORAGE_DATABASE: postgres://attachd:${POSTGRES_PASSWORD:?set it in .env}@postgres/attachd
    # For a TLS proxy on the host.
    ports: ["127.0.0.1:7340:7340"]
    volumes: ["attachd:/var/lib/attachd"]
    read_only: true
    tmpfs: [/tmp]
    # Workers have their folders there.
    shm_size: 2gb
    mem_limit: 8gb
    pids_limit: 4096
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Above limits.drain_seconds.
    stop_grace_period: 35s

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: attachd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP, since the image's first, temporary server listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=attachd]
      interval: 5s
      retries: 12

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only S3 asks for a key, so its other servers stay on loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *s3-keys
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      retries: 24

  # SeaweedFS makes a bucket at the first write to it.
  bucket:
    build: ..
    depends_on:
      s3: {condition: service_healthy}
    environment: *s3-keys
    entrypoint:
      - sh
      - -c
      - >-
        curl --fail --silent --show-error --retry 10 --retry-all-errors --noproxy '*'
        --aws-sigv4 aws:amz:us-east-1:s3 --user "$$AWS_ACCESS_KEY_ID:$$AWS_SECRET_ACCESS_KEY"
        --header x-amz-content-sha256:UNSIGNED-PAYLOAD --request PUT --data made http://s3:8333/attachd/made
    healthcheck: {disable: true}

volumes:
  attachd:
  postgres:
  s3:
