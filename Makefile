# Each target first installs whatever it lacks.

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sayso
LINT_VERSION := v2.15.0
LINT_DIR := $(CACHE)/golangci-lint-$(LINT_VERSION)
LIVEKIT_VERSION := v1.13.5
LIVEKIT_DIR := $(CACHE)/livekit-$(LIVEKIT_VERSION)
NODE_MODULES := internal/testkit/node/node_modules/.package-lock.json web/ui/node_modules/.package-lock.json

# One set of flags for every Go command, those that tests run included, so that they share the build cache.
export PATH := $(CACHE)/go/bin:$(PATH):/usr/local/go/bin
export CGO_ENABLED := 1
export GOFLAGS := $(shell PATH="$(PATH)" go env GOFLAGS 2>/dev/null) -tags=nolibopusfile

.PHONY: build run test lint fuzz bench faults soak conformance dist distcheck needs-go needs-build needs-nodes needs-speech needs-python needs-bench needs-test
.NOTPARALLEL:

build: needs-build
	go build -o bin/sayso ./cmd/sayso

run: needs-speech needs-python build
	bin/sayso serve --demo --data data

# VERSION=1.2.3 names the release, instead of git's last tag.
dist: needs-build
	internal/packaging/dist.sh

# Holds a call with the demo from the archive, the .deb and `go install`.
distcheck: needs-speech dist
	internal/packaging/check.sh

# The linter runs vet. SQLite is translated C behind database/sql's locks: race and pointer checks
# find nothing of ours in it, and would take most of the time. Its Go driver must keep the race checks.
RACE := -race -gcflags=./...=-dwarf=false -gcflags=modernc.org/...=-d=checkptr=0 $(foreach c,sqlite/lib libc,-gcflags='modernc.org/$(c)=-race=false -d=checkptr=0')

# The browser tests mostly wait for speech, so linting and compiling use the time that they leave.
test: export GOGC := 400
test: export GOMEMLIMIT := 3GiB
test: export GORACE := atexit_sleep_ms=0
test: needs-test
	$(MAKE) $(NODE_MODULES) & beside=$$!; $(MAKE) build && wait $$beside
	(nice -n 19 $(MAKE) lint && nice -n 19 go list $(RACE) -test -export ./... >/dev/null) & beside=$$!; \
		(cd web/ui && npm test); browser=$$?; wait $$beside && exit $$browser
	go test $(RACE) -vet=off -p 3 ./...

lint: needs-build $(NODE_MODULES)
	@test -x "$(LINT_DIR)/golangci-lint" || GOBIN="$(LINT_DIR)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	"$(LINT_DIR)/golangci-lint" run
	cd web/ui && npm run check

# Runs each fuzz target whose name matches FUZZ, in turn, for FUZZTIME. An input that fails is left in its package's testdata.
FUZZ := .
FUZZTIME := 10s
fuzz: needs-speech
	@grep -rHoE --include='*_test.go' --exclude-dir=node_modules '^func Fuzz\w+' . | sort | sed 's|/[^/]*:func | |' | awk '$$2 ~ /$(FUZZ)/' | \
		while read -r package target; do \
			echo "$$package $$target"; go test -vet=off -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s "$$package" </dev/null || exit; \
		done

# BENCH passes options on, such as BENCH="--only load".
bench: needs-bench build internal/bench/peers/node_modules/.package-lock.json
	@test -x "$(LIVEKIT_DIR)/server" || GOBIN="$(LIVEKIT_DIR)" go install github.com/livekit/livekit-server/cmd/server@$(LIVEKIT_VERSION)
	go run ./internal/bench --sayso bin/sayso --livekit "$(LIVEKIT_DIR)/server" $(BENCH)

faults: needs-speech needs-nodes build
	go run ./internal/faults --sayso bin/sayso

# SOAK passes options on, such as SOAK="--length 2m".
soak: needs-speech build
	go run ./internal/bench soak --sayso bin/sayso $(SOAK)

conformance: needs-build
	go build -o bin/conformance ./internal/conformance
	internal/conformance/run.sh bin/conformance

needs-go:
	@internal/setup/go.sh "$(CACHE)/go"
needs-build: needs-go
	@internal/setup/install.sh build
needs-speech: needs-go
	@internal/setup/install.sh build speech
needs-python:
	@internal/setup/install.sh python
needs-nodes:
	@internal/setup/install.sh postgres redis proxy
needs-bench: needs-go
	@internal/setup/install.sh build speech node python postgres redis network recordings
needs-test: needs-go
	@internal/setup/install.sh build speech node python postgres redis proxy network browser

%/node_modules/.package-lock.json: %/package-lock.json
	@internal/setup/install.sh node
	cd $* && npm ci --ignore-scripts --no-audit --no-fund
