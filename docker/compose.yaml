# One daemon on SQLite:
#   export MCMCD_TOKEN=$(openssl rand -hex 32)
#   docker compose -f docker/compose.yaml up
name: mcmcd
services:
  mcmcd:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      MCMCD_TOKEN: ${MCMCD_TOKEN:?set MCMCD_TOKEN to a long random text}
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    restart: unless-stopped
volumes:
  data:
