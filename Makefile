VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 30s

ifeq ($(shell uname -s),Darwin)
CACHE := $(HOME)/Library/Caches/spoolgate
else
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/spoolgate
endif
LINTER_VERSION := 2.12.2
LINTER_HOME := $(CACHE)/golangci-lint-$(LINTER_VERSION)
LINTER := $(LINTER_HOME)/bin/golangci-lint

.PHONY: build run test test-external lint bench drills fuzz dist

# A static binary, bin/gateway.
build:
	CGO_ENABLED=0 go build -trimpath -ldflags "-X main.version=$(VERSION)" -o bin/gateway ./cmd/gateway

# The gateway, with a private RabbitMQ unless GATEWAY_AMQP_URLS names one.
run: build
	@CGO_ENABLED=0 go build -trimpath -o bin/demo ./test/demo
	@exec bin/demo bin/gateway serve $(ARGS)

# Uncached, because Go cannot see that the black-box tests depend on the gateway's source.
test:
	go test -race -count=1 $(ARGS) ./...

# The tests that need other programs, which "make test-external" first installs.
test-external:
	@set -e; for script in .ci/install.d/*.sh; do sh $$script; done
	PATH="$(CACHE)/tools/bin:$$PATH" go test -tags external -count=1 -p 1 -timeout 20m $(ARGS) ./test/external/...

# Without cgo, as the gateway is built, so that the two share what they compile.
lint: export CGO_ENABLED = 0
lint: $(LINTER)
	go vet -tags drills,external ./...
	$(LINTER) run

# conda-forge's build spares two minutes of compiling.
$(LINTER):
ifneq ($(shell command -v micromamba),)
	micromamba create --yes --quiet --prefix $(LINTER_HOME) --override-channels --channel conda-forge golangci-lint=$(LINTER_VERSION)
else
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION)
endif

bench:
	go run ./test/bench $(ARGS)

# Every fault drill at full size, on RabbitMQ 4.2 and 3.10. Needs root and strace.
drills:
	sh .ci/install.d/drills.sh
	go test -tags drills -count=1 -timeout 60m -v $(ARGS) ./test/drill

# Every fuzz target in turn, for FUZZTIME each.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		listing=$$(go test -list '^Fuzz' $$package); \
		for target in $$(echo "$$listing" | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

dist:
	deploy/package/dist.sh $(VERSION) $(PLATFORMS)
