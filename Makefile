# build and test need only Go. For the other targets, run `. .ci/tools` first: it installs what they need.
PYTHON ?= python3
BENCH_DIR ?= /dev/shm/fletch-bench
# These tags leave out a native library of Snowflake's driver, and gRPC code that Google's storage client does not use here.
LEAN = minicore_disabled,disable_grpc_modules

.PHONY: build test lint guests bench dist

build:
	go build -tags '$(LEAN),$(TAGS)' -o bin/fletch ./cmd/fletch

test:
	go test ./...

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet ./...
	go vet -tags wasmtime,servers,live,corpus,admission ./...
	golangci-lint run
	GOOS=wasip1 GOARCH=wasm golangci-lint run --tests=false --disable unused ./guests/sdk-go/... ./guests/xport
	cd guests && cargo fmt --check && cargo clippy --quiet --locked --offline --all-targets -- -D warnings
	cd guests && cargo clippy --quiet --locked --offline --target wasm32-unknown-unknown -- -D warnings
	ruff check
	ruff format --check
	mypy

guests:
	guests/build.sh

bench: build
	mkdir -p $(BENCH_DIR)
	$(PYTHON) bench/formats.py bin/fletch $(BENCH_DIR)

dist:
	$(PYTHON) release/dist.py $(PLATFORMS)
