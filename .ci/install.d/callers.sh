#!/bin/sh
# Installs what test/external/callers needs.
set -eu

missing=
need() { command -v "$1" >/dev/null || missing="$missing $2"; }
need curl curl
need jq jq
need python3 python3
need node nodejs
need php php-cli
need protoc protobuf-compiler
if [ -n "$missing" ]; then
	apt-get update -qq
	# shellcheck disable=SC2086 # one word for each package
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 $missing
fi

# Debian's celery command fails when another Python comes first on PATH.
cache="${XDG_CACHE_HOME:-$HOME/.cache}/spoolgate"
if [ ! -x "$cache/celery/bin/celery" ]; then
	micromamba create --yes --quiet --prefix "$cache/celery" --override-channels --channel conda-forge celery
fi
