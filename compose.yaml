# PostgreSQL and two replicas, on this machine's ports 2024 and 2025. See docs/deploy.md.
x-replica: &replica
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgres://skillgate:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/skillgate
    # These win over .env, where an empty or local value would replace the image's.
    SKILLGATE_HOME: /data
    SKILLGATE_EMBEDDINGS: ${SKILLGATE_EMBEDDINGS:-off}
  # Longer than server.drainSeconds.
  stop_grace_period: 35s
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: skillgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, skillgate]
      interval: 2s
      retries: 30
  replica-1:
    <<: *replica
    ports: ["127.0.0.1:2024:2024"]
  replica-2:
    <<: *replica
    ports: ["127.0.0.1:2025:2024"]

volumes:
  postgres:
