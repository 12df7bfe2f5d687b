#!/bin/sh
# Installs what test/external/deploy needs.
set -eu

tools="${XDG_CACHE_HOME:-$HOME/.cache}/spoolgate/tools"
if [ ! -x "$tools/bin/kube-apiserver" ] || [ ! -x "$tools/bin/etcd" ] || [ ! -x "$tools/bin/kubectl" ] || [ ! -x "$tools/bin/docker-compose" ]; then
	if [ -d "$tools/conda-meta" ]; then verb=install; else verb=create; fi
	micromamba "$verb" --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
		kubernetes-server kubernetes-client etcd docker-compose
fi

if ! command -v buildah >/dev/null || ! command -v openssl >/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends buildah openssl
fi
