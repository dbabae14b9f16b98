#!/bin/sh
# Writes .env beside the compose files, with new secrets, for its owner's eyes only.
set -eu
cd "$(dirname "$0")"
address=${1:-}
address=${address%/}
if ! printf %s "$address" | tr "\n" " " | grep -Eqx 'https://[A-Za-z0-9.-]+'; then
    echo "Usage: sh configure.sh https://essays.example.edu" >&2
    exit 2
fi
if [ -e .env ]; then
    echo ".env exists already, and holds the database's password. Edit it instead." >&2
    exit 1
fi

secret() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

umask 077
cat >.env <<END
# Every variable in docs/configuration.md may go here. Put a value with \$ or # in single quotes.
COMPOSE_PROJECT_NAME=traitmark
COMPOSE_FILE=compose.yaml:compose.https.yaml
POSTGRES_PASSWORD=$(secret)
TRAITMARK_URL=$address
TRAITMARK_METRICS_TOKEN=$(secret)
TRAITMARK_TIME_ZONE=UTC
# These two are read when the image is built. See docs/deployment.md.
TORCH_CPU_INDEX=
FETCH_RECIPES=
END
echo "Wrote $PWD/.env"
