#!/usr/bin/env bash
# Builds one fuzz target and runs it for a minute. Requires a C++ compiler, for libFuzzer.
#
#   fuzz/run.sh TARGET [LIBFUZZER_OPTION...]    for example: fuzz/run.sh lines -max_total_time=600
#   fuzz/run.sh TARGET FILE                     reproduces the crash that was saved in FILE
#
# The corpus and the crashing inputs are kept in target/fuzz/TARGET.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

target=${1:-}
if [[ ! -f $root/fuzz/src/bin/fuzz-$target.rs ]]; then
    targets=$(basename --suffix .rs "$root"/fuzz/src/bin/*.rs | sed 's/^fuzz-//' | paste -sd ' ')
    echo "usage: fuzz/run.sh TARGET [LIBFUZZER_OPTION... | FILE]; the targets are: $targets" >&2
    exit 2
fi
shift

RUSTC_WORKSPACE_WRAPPER=$root/fuzz/instrument.sh \
    cargo build --manifest-path "$root/fuzz/Cargo.toml" --target-dir "$root/target" --bin "fuzz-$target"
executable=$root/target/debug/fuzz-$target
if [[ -f ${1:-} ]]; then
    exec "$executable" "$@"
fi

state_directory=$root/target/fuzz/$target
mkdir -p "$state_directory/corpus"
dictionary=$root/fuzz/dictionaries/$target.dict
[[ ! -f $dictionary ]] || set -- -dict="$dictionary" "$@"
# close_fd_mask=3 discards the standard output and standard error of the jobs. Later options override earlier ones.
exec "$executable" -max_total_time=60 -timeout=60 -max_len=400 -len_control=0 -close_fd_mask=3 -print_final_stats=1 \
    -artifact_prefix="$state_directory/" "$@" "$state_directory/corpus"
