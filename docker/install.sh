#!/bin/sh
# The step that both images share: install Traitmark, and fetch its encoders into HF_HUB_CACHE.
# The arguments name training recipes whose pretrained models are wanted too.
set -eu
source=$(dirname "$0")/..
# setuptools writes beside what it builds, and the source is mounted read-only.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
for part in pyproject.toml README.md LICENSE scorer grading worker; do
    cp -R "$source/$part" "$copy"
done
pip install -c "$source/constraints.txt" "$copy"
traitmark-scorer fetch "$@"
chmod -R a+rX "$HF_HUB_CACHE"
