# Two replicas on one PostgreSQL. Either replica serves any call. See docs/deployment.md.
name: kosyak

x-replica: &replica
  build: ..
  environment:
    KOSYAK_API_KEY: ${KOSYAK_API_KEY:?set it to a long random string}
    KOSYAK_STORE: postgresql://kosyak@postgres/kosyak
    KOSYAK_TRUSTED_PROXY: ${KOSYAK_TRUSTED_PROXY:-}
    # Outside the URL, a password needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a long random string}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # The ports are on loopback because they carry tokens in the clear: put TLS in front.
  replica-1:
    <<: *replica
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:50052:50051", "127.0.0.1:8081:8080"]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: kosyak
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random string}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new database answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=kosyak]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
