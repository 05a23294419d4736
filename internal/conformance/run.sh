#!/bin/sh
# Runs the official MCP client conformance suite against the driver named.
set -eu

driver=$(realpath "$1")
cd "$(dirname "$0")"

recent() { node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; }

# The suite needs Node.js 22, which is newer than Debian's.
own=${XDG_CACHE_HOME:-$HOME/.cache}/sayso/node-22
recent || PATH=$own/bin:$PATH
if ! recent; then
	command -v micromamba >/dev/null || {
		echo "sayso: the conformance suite needs Node.js 22 or later on PATH, or micromamba to fetch it." >&2
		exit 1
	}
	micromamba create --yes --quiet --prefix "$own" --override-channels --channel conda-forge nodejs=22
	hash -r
fi

[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund
exec node node_modules/.bin/conformance client --command "$driver" --suite all --expected-failures baseline.yml
