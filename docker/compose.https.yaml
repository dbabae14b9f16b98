# Caddy in front, on ports 80 and 443. It gets and renews the certificate for TRAITMARK_URL.

services:
  proxy:
    image: caddy:2
    restart: unless-stopped
    logging:
      driver: json-file
      options: {max-size: 10m, max-file: "5"}
    environment:
      TRAITMARK_URL: ${TRAITMARK_URL:?run configure.sh first}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "443"]
      interval: 30s

volumes:
  certificates:
