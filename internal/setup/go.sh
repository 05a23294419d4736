#!/bin/sh
# Puts Go in the folder named, unless this machine has one that can fetch what go.mod asks for (1.21 and later).
set -eu
case $(cd / && go env GOVERSION 2>/dev/null) in
go1.2[1-9]* | go1.[3-9][0-9]*) exit ;;
esac

version=1.26.8
case $(uname -sm) in
"Linux x86_64") arch=amd64 sum=30c2b1bf7dcc88d3eb0a1364e47ddd9128edb3110a30e8a0ef61cd5856b31de7 ;;
"Linux aarch64") arch=arm64 sum=02b36b6787b3ac767668f630e2998df45a3b1f9ffee08d1bf3ef6487cd658d99 ;;
*)
	echo "sayso: Go is missing or too old. Get it from https://go.dev/dl/ and run make again." >&2
	exit 1
	;;
esac
"$(dirname "$0")/install.sh" download

echo "Installing Go $version in $1"
mkdir -p "$(dirname "$1")"
work=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$work"' EXIT
# This is where Go itself fetches its versions, and how it unpacks them.
name=v0.0.1-go$version.linux-$arch
curl -fsSL -o "$work/go.zip" "https://proxy.golang.org/golang.org/toolchain/@v/$name.zip"
echo "$sum  $work/go.zip" | sha256sum --check --quiet
unzip -q "$work/go.zip" -d "$work"
root=$work/golang.org/toolchain@$name
chmod -R +x "$root/bin" "$root/pkg/tool"
mv "$root/src/_go.mod" "$root/src/go.mod"
mv "$root/src/cmd/_go.mod" "$root/src/cmd/go.mod"
rm -rf "$1"
mv "$root" "$1"
