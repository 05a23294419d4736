#!/bin/sh
# Builds the archive, the .deb and their checksums in dist/, for this machine's architecture. `make dist` runs it.
set -eu
umask 022
here=internal/packaging
command -v dpkg-deb >/dev/null || { echo "sayso: make dist needs Debian or Ubuntu." >&2 && exit 1; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A tag v1.2.0 is 1.2.0, and later commits sort after it by their time.
if [ -z "${VERSION:-}" ]; then
	git rev-parse --verify --quiet HEAD >/dev/null || { echo "sayso: outside a git checkout, name the version: make dist VERSION=1.2.3" >&2 && exit 1; }
	tag=$(git describe --tags --match 'v[0-9]*' --abbrev=0 2>/dev/null || echo v0.0.0)
	commit=$(TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=%cd.%h)
	VERSION=$(git describe --tags --match 'v[0-9]*' --exact-match 2>/dev/null || echo "$tag+$commit")
	git diff --quiet HEAD || VERSION=$VERSION+modified
fi
version=${VERSION#v}
deb_version=$(echo "$version" | tr - '~') # dpkg's way to put 1.2.0-rc1 before 1.2.0
dpkg --validate-version "$deb_version"
export SOURCE_DATE_EPOCH="${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}"

name=sayso-$version-linux-$(go env GOARCH)
files=$work/$name
mkdir -p "$files/completions" "$work/opus"

# The linker looks first in a folder that has only the static libopus.
cp "$(pkg-config --variable=libdir opus)/libopus.a" "$work/opus"
go build -o "$files/sayso" -ldflags "-s -w -X main.version=$version -extldflags '-L$work/opus -lm'" ./cmd/sayso
cp -r README.md CHANGELOG.md LICENSE docs "$files"
rm "$files"/docs/*.go
cp cmd/sayso/completions/* "$files/completions"
$here/licenses.sh >"$files/THIRD-PARTY-LICENSES"
chmod -R u=rwX,go=rX "$files"

root=$work/deb
put() { install -D -m "$1" "$2" "$root/$3"; }
put 755 "$files/sayso" usr/bin/sayso
put 644 $here/debian/sayso.service lib/systemd/system/sayso.service
put 644 $here/debian/sayso.yaml etc/sayso/sayso.yaml
put 644 "$files/completions/sayso.bash" usr/share/bash-completion/completions/sayso
put 644 "$files/completions/sayso.zsh" usr/share/zsh/vendor-completions/_sayso
put 644 "$files/completions/sayso.fish" usr/share/fish/vendor_completions.d/sayso.fish
mkdir -p "$root/usr/share/doc/sayso"
cp -r "$files/README.md" "$files/CHANGELOG.md" "$files/docs" "$root/usr/share/doc/sayso"
cat LICENSE "$files/THIRD-PARTY-LICENSES" >"$root/usr/share/doc/sayso/copyright"
for script in postinst prerm postrm; do put 755 $here/debian/$script DEBIAN/$script; done
echo /etc/sayso/sayso.yaml >"$root/DEBIAN/conffiles"
(cd "$root" && find lib usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
glibc=$(objdump -p "$files/sayso" | sed -n 's/.* GLIBC_\([0-9.]*\)$/\1/p' | sort -V | tail -n 1)
architecture=$(dpkg --print-architecture)
sed -e "s/@VERSION@/$deb_version/; s/@ARCHITECTURE@/$architecture/; s/@GLIBC@/$glibc/; s/@SIZE@/$(du -sk "$root" | cut -f 1)/" \
	$here/debian/control >"$root/DEBIAN/control"

rm -rf dist
mkdir dist
tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -czf "dist/$name.tar.gz" "$name"
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "dist/sayso_${deb_version}_$architecture.deb" >/dev/null
cd dist
sha256sum sayso* | tee SHA256SUMS
