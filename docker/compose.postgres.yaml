# Three daemons on one PostgreSQL database. Each answers for every job, on a port from 8080 up.
#   export MCMCD_TOKEN=$(openssl rand -hex 32) POSTGRES_PASSWORD=$(openssl rand -hex 32)
#   docker compose -f docker/compose.postgres.yaml up
name: mcmcd-postgres
services:
  mcmcd:
    extends:
      file: compose.yaml
      service: mcmcd
    deploy:
      replicas: 3
    environment:
      MCMCD_DB: postgres://mcmcd@database/mcmcd
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a long random text}
    ports: !override
      - 127.0.0.1:8080-8089:8080
    volumes: !reset []
    depends_on:
      database:
        condition: service_healthy
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: mcmcd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which is off while the database is being created.
      test: pg_isready --host 127.0.0.1 --username mcmcd
      interval: 5s
      start_period: 60s
    restart: unless-stopped
volumes:
  database:
