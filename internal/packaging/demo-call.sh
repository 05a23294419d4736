#!/bin/sh
# Starts the demo of the program at $1, asks aloud for a booking and approves it. It fails unless the tool ran.
set -eu
sayso=$1
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || { kill "$server" && wait "$server"; } || true; rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
cd "$work"
touch server.log call.log

fail() {
	cat server.log call.log >&2
	echo "FAIL $sayso: $*" >&2
	exit 1
}

# await waits for the process $1 to write the pattern $2 to the file $3.
await() {
	for _ in $(seq 300); do
		grep -q "$2" "$3" && return
		kill -0 "$1" 2>/dev/null || break
		sleep 0.2
	done
	fail "$3 has no $2"
}

SAYSO_WEBRTC_PORT=0 "$sayso" serve --demo --listen 127.0.0.1:0 >server.log 2>&1 &
server=$!
await $server 'Open the demo' server.log

flite -voice slt -t "book a session on monday" -o ask.wav
SAYSO_URL=$(sed -n 's/.*listening on \([^ ]*\).*/\1/p' server.log) SAYSO_TOKEN=$("$sayso" token --workspace demo --user ada) \
	"$sayso" call --assistant tutor --in ask.wav --decide approve --duration 60s --json >call.log 2>&1 &
caller=$!
await $caller '"state":"approved".*"run":"succeeded"' call.log
kill $caller
wait $caller || fail "the call did not end well"
echo "ok   $sayso: $("$sayso" version), as $(id -un)"
