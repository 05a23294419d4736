# Two nodes behind nginx, with PostgreSQL and Redis. docs/install.md says what goes in .env.
name: sayso

x-node: &node
  build: .
  env_file: .env # for provider keys, and any other SAYSO_ setting
  restart: unless-stopped
  stop_grace_period: 30s
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

x-settings: &settings
  SAYSO_DATABASE: postgres://sayso:${DB_PASSWORD:?make one with openssl rand -hex 16}@postgres/sayso
  SAYSO_REDIS: redis://:${REDIS_PASSWORD:?make one with openssl rand -hex 16}@redis:6379
  SAYSO_SECRET_KEY: ${SECRET_KEY:?make one with openssl rand -base64 32}
  SAYSO_PUBLIC_URL: ${PUBLIC_URL:-http://localhost:8080}
  SAYSO_WEBRTC_PUBLIC_ADDRESS: ${MEDIA_ADDRESS:-127.0.0.1}
  SAYSO_TRUSTED_PROXIES: 172.30.84.0/24 # nginx, and your HTTPS proxy as Docker's gateway shows it

services:
  node1:
    <<: *node
    environment: {<<: *settings, SAYSO_WEBRTC_PORT: 8443}
    ports: ["8443:8443", "8443:8443/udp"]
    networks: {default: {ipv4_address: 172.30.84.11}}

  node2:
    <<: *node
    environment: {<<: *settings, SAYSO_WEBRTC_PORT: 8444}
    ports: ["8444:8444", "8444:8444/udp"]
    networks: {default: {ipv4_address: 172.30.84.12}}

  nginx:
    image: nginx:stable
    restart: unless-stopped
    ports: ["127.0.0.1:8080:80"]
    configs: [{source: nginx, target: /etc/nginx/conf.d/default.conf}]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: {POSTGRES_USER: sayso, POSTGRES_PASSWORD: "${DB_PASSWORD}"}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: {test: pg_isready --host 127.0.0.1 --username sayso, interval: 2s, retries: 30}

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]

# The nodes have fixed addresses, because nginx looks a name up only once.
networks:
  default:
    ipam:
      config: [{subnet: 172.30.84.0/24, ip_range: 172.30.84.128/25}]

volumes:
  postgres:

configs:
  nginx:
    content: |
      map $$http_upgrade $$connection_upgrade { default upgrade; '' ''; }
      upstream sayso {
          server 172.30.84.11:8080 fail_timeout=2s;
          server 172.30.84.12:8080 fail_timeout=2s;
          keepalive 64;
      }
      server {
          listen 80;
          location / {
              proxy_pass http://sayso;
              proxy_http_version 1.1;
              proxy_set_header Host $$http_host;
              proxy_set_header X-Forwarded-For $$proxy_add_x_forwarded_for;
              proxy_set_header Upgrade $$http_upgrade;
              proxy_set_header Connection $$connection_upgrade;
              proxy_connect_timeout 2s;
              proxy_read_timeout 5m;
          }
      }
