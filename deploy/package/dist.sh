#!/bin/sh
# Builds dist/: an archive for each platform, a .deb for each Linux one, and their checksums.
# Usage: dist.sh VERSION [OS/ARCH...]
set -eu
cd "$(dirname "$0")/../.."
version=${1#v}
shift
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
command -v dpkg-deb >/dev/null || { echo "dist: install dpkg, for dpkg-deb" >&2; exit 1; }

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir dist

deb() {
	root=$work/deb-$arch
	mkdir -p "$root/DEBIAN" "$root/usr/bin" "$root/usr/lib/systemd/system" "$root/etc/spoolgate" "$root/usr/share/doc/spoolgate"
	cp "$work/$name/gateway" "$root/usr/bin/"
	cp deploy/package/spoolgate.service "$root/usr/lib/systemd/system/"
	cp deploy/package/gateway.yaml "$root/etc/spoolgate/"
	cp LICENSE "$root/usr/share/doc/spoolgate/copyright"
	cp deploy/package/deb/* "$root/DEBIAN/"
	# A Debian version begins with a digit, and an untagged build sorts before any release.
	case $version in
	[0-9]*.*) debversion=$version ;;
	*) debversion=0~$version ;;
	esac
	sed -e "s/@VERSION@/$debversion/" -e "s/@ARCH@/$arch/" deploy/package/deb/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/spoolgate_${version}_$arch.deb" >/dev/null
}

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=spoolgate_${version}_${os}_$arch
	mkdir "$work/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$work/$name/gateway" ./cmd/gateway
	cp -R README.md CHANGELOG.md LICENSE openapi.yaml docs examples "$work/$name/"
	tar -C "$work" -czf "dist/$name.tar.gz" "$name"
	[ "$os" != linux ] || deb
done
cd dist
shasum -a 256 spoolgate_* | tee SHA256SUMS
