#!/bin/sh
# Installs what the full forms of test/drill need beyond the short ones.
set -eu

if ! command -v haproxy >/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 haproxy
fi
