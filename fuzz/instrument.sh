#!/usr/bin/env bash
# A RUSTC_WORKSPACE_WRAPPER that adds libFuzzer's coverage instrumentation.
# Cargo applies it to this workspace's crates only, so the dependencies of the debug build are reused unchanged.
exec "$@" --cfg fuzzing \
    -C passes=sancov-module \
    -C llvm-args=-sanitizer-coverage-level=4 \
    -C llvm-args=-sanitizer-coverage-inline-8bit-counters \
    -C llvm-args=-sanitizer-coverage-pc-table \
    -C llvm-args=-sanitizer-coverage-trace-compares
