#!/bin/sh
# Prints the licence of everything in a released binary that is not Sayso's own. It fails if one is missing.
set -eu

# show takes a title and files.
show() {
	printf '\n======== %s ========\n\n' "$1"
	shift
	cat "$@"
}

# texts lists the licences and notices in a package's folder, and in those above it up to its module's.
texts() {
	find "$1" -maxdepth 1 -type f ! -name '*.go' \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \)
	[ "$1" = "$2" ] || texts "${1%/*}" "$2"
}

go=$(go env GOROOT)/LICENSE
[ -f "$go" ] || go=/usr/share/doc/golang-$(go env GOVERSION | cut -c 3- | cut -d . -f 1,2)-go/copyright # where Debian moves it
show "Go $(go env GOVERSION)" "$go"
show "libopus $(pkg-config --modversion opus)" /usr/share/doc/libopus-dev/copyright
show Preact internal/packaging/preact.LICENSE

packages=$(go list -deps -f '{{if and .Module (not .Module.Main)}}{{.Module.Path}}|{{.Module.Dir}}|{{.Dir}}{{end}}' ./cmd/sayso)
files=$(echo "$packages" | while IFS='|' read -r module top folder; do
	texts "$folder" "$top" | grep . || { echo "sayso: $module has no licence file" >&2 && exit 1; }
done)
cache=$(go env GOMODCACHE)
echo "$files" | sort -u | while read -r file; do show "${file#"$cache"/}" "$file"; done
