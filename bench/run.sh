#!/usr/bin/env bash
# Installs the peers, builds mapline and runs the benchmark. `bench/run.sh --help` lists the suites and options.
# If MAPLINE_BIN is set, the executables in that directory are measured and nothing is built.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
venv=$root/target/bench/venv

die() {
    echo "error: $1" >&2
    exit 1
}

python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || die "the benchmark requires Python 3.11 or later"
for program in time pigz; do
    type -P $program >/dev/null || die "the benchmark requires $program; on Debian: apt install $program"
done

# The copy of requirements.txt marks a complete installation, so an interrupted one is repeated.
if ! cmp -s "$root/bench/requirements.txt" "$venv/requirements.txt"; then
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$root/bench/requirements.txt" >&2
    cp "$root/bench/requirements.txt" "$venv/"
fi

if [[ -z ${MAPLINE_BIN:-} ]]; then
    (cd "$root" && cargo build --release --target-dir target)
fi
exec "$venv/bin/python" "$root/bench/main.py" "$@"
