# Needs REDIS_PASSWORD in docker/.env; docs/deployment.md has the commands.
name: flumecast

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  server:
    <<: *confined
    build: { context: .., dockerfile: docker/Dockerfile, target: server }
    image: flumecast
    restart: unless-stopped
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
    environment:
      FLUMECAST_REDIS: redis://:${REDIS_PASSWORD:?put it in docker/.env}@redis:6379/0
      FLUMECAST_URL: http://server:8000
      FLUMECAST_TOKEN: ${FLUMECAST_TOKEN:-}
      FLUMECAST_READ_TOKEN: ${FLUMECAST_READ_TOKEN:-}
    volumes:
      - ${MODELS:-../models}:/models:ro
      - runs:/data
    depends_on: [redis]

  redis:
    <<: *confined
    image: redis:7.2-alpine
    user: redis
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put it in docker/.env}
    # Given on standard input, the password stays out of the process list. The record is on disk, so nothing is saved.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<CONFIG
        requirepass $$REDISCLI_AUTH
        save ""
        maxmemory 512mb
        maxmemory-policy volatile-lru
        CONFIG
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 10s

  demo:
    profiles: [demo]
    build: { context: .., dockerfile: docker/Dockerfile, target: demo }
    image: flumecast-demo
    ports: ["127.0.0.1:8001:8000"]
    environment:
      FLUMECAST_TOKEN: ${FLUMECAST_TOKEN:-}
    volumes: [demo:/data]

volumes:
  runs:
  demo:
