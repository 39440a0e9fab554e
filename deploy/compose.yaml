# HAProxy on one TLS port, two replicas and PostgreSQL. See docs/operations.md.
name: kosyak

x-replica: &replica
  build: ..
  environment:
    KOSYAK_API_KEY: ${KOSYAK_API_KEY:?make one with openssl rand -hex 24}
    KOSYAK_STORE: postgresql://kosyak@postgres/kosyak
    # The ranges from which Docker takes its networks. The replicas publish no port.
    KOSYAK_TRUSTED_PROXY: 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16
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
  proxy:
    image: haproxy:2.6
    ports: ["${KOSYAK_PUBLIC_PORT:-443}:8443"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    secrets: [site.pem]
    depends_on: [replica-1, replica-2]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  replica-1: *replica

  replica-2: *replica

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

secrets:
  site.pem:
    file: tls/site.pem

volumes:
  postgres:
