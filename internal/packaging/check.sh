#!/bin/sh
# Holds a call with the demo from the archive and the .deb in dist/, and from `go install` of the last commit.
# It installs nothing on this machine. `make distcheck` runs it.
set -eu
checkout=$PWD
module=$(go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
umask 022
cp internal/packaging/demo-call.sh "$work"
cd "$work"

# try runs the demo of the program at $1, as nobody if we are root.
try() {
	set -- ./demo-call.sh "$work/$1"
	[ "$(id -u)" != 0 ] || set -- setpriv --reuid nobody --regid nogroup --clear-groups "$@"
	env -i PATH=/usr/local/bin:/usr/bin:/bin "$@"
}

(cd "$checkout/dist" && sha256sum --check --quiet SHA256SUMS)

mkdir archive
tar -C archive --strip-components 1 -xf "$checkout"/dist/*linux*.tar.gz
if objdump -p archive/sayso | grep NEEDED | grep -v -e 'lib[cm]\.so' -e ld-linux; then
	echo "sayso: the archive's program needs more than the C library" >&2
	exit 1
fi
try archive/sayso

dpkg-deb --extract "$checkout"/dist/*.deb deb
try deb/usr/bin/sayso

GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$checkout.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	GOPRIVATE=${module%/*} GOFLAGS='' GOBIN=$work/go-install \
	go install -tags nolibopusfile "$module/cmd/sayso@$(git -C "$checkout" rev-parse HEAD)"
try go-install/sayso
