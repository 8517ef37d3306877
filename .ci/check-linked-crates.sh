#!/usr/bin/env bash
# Checks that large dependencies are linked only into the executables that use them. Hadoop copies a job's executables
# to every node.
#
#   .ci/check-linked-crates.sh BIN_DIRECTORY
set -euo pipefail
shopt -s extglob
cd "$1"

# For each crate, a pattern for the executables besides `mapline` that may link it.
# The expression parser (winnow) leaves no source path, so regex-automata stands for all expression crates.
declare -A allowed_executables=(
    [jieba-rs]='wordcount-map'
    [icu_segmenter]='wordcount-map'
    [regex-automata]='@(aggregate|sort)-*'
    [tar]=''
    [zip]=''
    [roxmltree]=''
)
dictionary_bytes=2000000
exit_status=0

report_failure() {
    echo "error: $*" >&2
    exit_status=1
}

# Usage: links_crate EXECUTABLE CRATE. A stripped executable still has the source paths of its panic locations.
links_crate() {
    grep -qaE "/$2-[0-9]+\.[0-9]+\.[0-9]+/" "$1"
}

for crate in "${!allowed_executables[@]}"; do
    links_crate mapline "$crate" || report_failure "mapline has no source path of $crate, so this check cannot detect it"
    for executable in *-map *-reduce; do
        # shellcheck disable=SC2053 # The right-hand side is a pattern.
        if [[ $executable != ${allowed_executables[$crate]} ]] && links_crate "$executable" "$crate"; then
            report_failure "$executable links $crate"
        fi
    done
done

# The Chinese dictionary is data, and has no source path. The expression crates make aggregate and sort as large.
max_bytes=$(($(stat -c %s wordcount-map) - dictionary_bytes))
for executable in *-map *-reduce; do
    size_bytes=$(stat -c %s "$executable")
    if [[ $executable != @(wordcount-map|aggregate-*|sort-*) ]] && ((size_bytes > max_bytes)); then
        report_failure "$executable has $size_bytes bytes, more than wordcount-map without its dictionary ($max_bytes)"
    fi
done
exit $exit_status
