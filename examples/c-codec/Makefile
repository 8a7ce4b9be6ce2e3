FLETCH ?= fletch
# Debian's packages. With the WASI SDK: make CLANG=/opt/wasi-sdk/bin/clang
CLANG ?= clang

floats.wasm: build/floats.wasm floats.toml
	$(FLETCH) codec pack floats.toml -o floats.wasm

build/floats.wasm: floats.c
	mkdir -p build
	$(CLANG) --target=wasm32-wasi -std=c11 -O2 -Wall -Wextra -Wl,--strip-debug -o $@ floats.c

.PHONY: clean
clean:
	rm -rf build floats.wasm
