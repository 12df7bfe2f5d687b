#!/bin/sh
# Installs what test/external/console and test/external/alerts need.
set -eu

if ! command -v chromium >/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 chromium
fi

# Only promtool is unpacked, since installing its package would start a server.
if ! command -v promtool >/dev/null; then
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	cd "$work"
	apt-get update -qq
	apt-get download -qq prometheus
	dpkg-deb --extract prometheus_*.deb .
	install usr/bin/promtool /usr/local/bin/
fi
