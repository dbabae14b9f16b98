# Traitmark on one machine. `sh configure.sh ADDRESS` writes the .env that this needs.
# See docs/deployment.md.

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "5"}

x-traitmark: &traitmark
  <<: *service
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: cpu
    args:
      TORCH_CPU_INDEX: ${TORCH_CPU_INDEX:-}
      FETCH_RECIPES: ${FETCH_RECIPES:-}
  env_file: .env
  environment:
    DATABASE_URL: postgres://traitmark:${POSTGRES_PASSWORD:?run configure.sh first}@postgres:5432/traitmark
    REDIS_URL: redis://redis:6379/0
    TRAITMARK_HEARTBEAT: /tmp/heartbeat
  volumes: ["data:/data"]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  # Not Redis: Traitmark starts, and takes essays in, without it.
  depends_on:
    migrate: {condition: service_completed_successfully}

x-background: &background
  <<: *traitmark
  stop_grace_period: 30s
  healthcheck:
    test: [CMD-SHELL, 'find "$$TRAITMARK_HEARTBEAT" -mmin -2 | grep -q .']
    interval: 30s
    start_period: 60s

services:
  migrate:
    <<: *traitmark
    command: [traitmark, migrate, --no-input]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *traitmark
    command: [traitmark, serve, --host=0.0.0.0, --port=8000]
    ports: ["127.0.0.1:${WEB_PORT:-8000}:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/readyz'); assert c.getresponse().status == 200
      interval: 10s
      start_period: 60s

  # A worker for each queue. When the cores are busy, pages come first and training last.
  scoring:
    <<: *background
    command: [traitmark-worker, scoring]
    cpu_shares: 128

  fitting:
    <<: *background
    command: [traitmark-worker, fitting]
    cpu_shares: 128

  training:
    <<: *background
    command: [traitmark-worker, training]
    cpu_shares: 32

  outbox:
    <<: *background
    command: [traitmark-worker, outbox]

  # All periodic work.
  sweep:
    <<: *background
    command: [traitmark, sweep]

  postgres:
    <<: *service
    image: postgres:17
    # By default PostgreSQL logs a failed statement and its row, essay and all.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: traitmark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run configure.sh first}
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=traitmark]
      interval: 5s
      start_period: 60s

  # Its messages only wake workers, so it keeps nothing on disk.
  redis:
    <<: *service
    image: redis:7
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 10s

volumes:
  data:
  database:
