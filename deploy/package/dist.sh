#!/bin/sh
# Builds an archive for each platform, a .deb for each Linux one, and their checksums, in $DIST or dist/.
# One commit and one Go version always give the same bytes.
# Usage: dist.sh VERSION [OS/ARCH...]
set -eu
cd "$(dirname "$0")/../.."
version=${1#v}
shift
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist=${DIST:-dist}

tar=$(command -v gtar || echo tar)
if ! command -v dpkg-deb >/dev/null || ! "$tar" --version | grep -q GNU; then
	echo "dist: this needs dpkg-deb and GNU tar; on macOS: brew install dpkg gnu-tar" >&2
	exit 1
fi

export LC_ALL=C SOURCE_DATE_EPOCH="${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}"
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/out" "$dist"

# To dpkg, ~ sorts before everything: a candidate before its release, and untagged builds, by age, before both.
case $version in
[0-9]*.*) debversion=$(echo "$version" | sed -E 's/^([0-9.]+)-(alpha|beta|rc)/\1~\2/; s/-/+/g') ;;
*) debversion=0~$SOURCE_DATE_EPOCH.$(echo "$version" | tr - +) ;;
esac

archive() {
	cp -R README.md CHANGELOG.md CONTRIBUTING.md LICENSE openapi.yaml docs examples deploy "$work/$name/"
	"$tar" -C "$work" --format=gnu --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner \
		--mode=u=rwX,go=rX --exclude=__pycache__ -cf "$work/out/$name.tar" "$name"
	gzip -n "$work/out/$name.tar"
}

deb() {
	root=$work/deb-$arch
	put() {
		mkdir -p "$root/${3%/*}"
		install -m "$1" "$2" "$root/$3"
	}
	put 755 "$work/$name/gateway" usr/bin/gateway
	put 644 deploy/package/spoolgate.service usr/lib/systemd/system/spoolgate.service
	put 644 LICENSE usr/share/doc/spoolgate/copyright
	put 644 deploy/package/gateway.yaml etc/spoolgate/gateway.yaml
	put 644 deploy/package/deb/conffiles DEBIAN/conffiles
	for script in postinst prerm postrm; do
		put 755 deploy/package/deb/$script DEBIAN/$script
	done
	sed -e "s/@VERSION@/$debversion/" -e "s/@ARCH@/$arch/" -e "s/@KIB@/$(($(wc -c <"$root/usr/bin/gateway") / 1024))/" \
		deploy/package/deb/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$work/out/spoolgate_${version}_$arch.deb" >/dev/null
}

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=spoolgate_${version}_${os}_$arch
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=false -ldflags "-s -w -X main.version=$version" \
		-o "$work/$name/gateway" ./cmd/gateway
	archive
	[ "$os" != linux ] || deb
done

rm -f "$dist"/spoolgate_*
mv "$work"/out/* "$dist/"
cd "$dist"
shasum -a 256 spoolgate_* >SHA256SUMS
cat SHA256SUMS
