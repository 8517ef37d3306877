#!/usr/bin/env bash
# Builds the release archive, with statically linked executables for the host's target, and prints its path.
set -euo pipefail

die() {
    echo "release.sh: $*" >&2
    exit 1
}

if (($# > 0)); then
    echo "usage: scripts/release.sh" >&2
    exit 2
fi
cd "$(dirname "${BASH_SOURCE[0]}")/.."
target=$(rustc --print host-tuple)
[[ $target == *-linux-* ]] || die "static executables can only be built on Linux, not for $target"
command -v readelf >/dev/null || die "cannot find readelf: install binutils"

# RUSTFLAGS would override the flags of release.toml.
env -u RUSTFLAGS cargo --config scripts/release.toml build --locked --release --bins --target-dir target >&2
build_directory=target/$target/release

version_line=$("$build_directory/mapline" --version)
archive_name=mapline-${version_line##* }-$target
mkdir -p target/dist
staging_directory=$(mktemp -d target/dist/staging.XXXXXX)
trap 'rm -rf "$staging_directory"' EXIT
archive_root=$staging_directory/$archive_name
mkdir -p "$archive_root"/{bin,scripts,completions}

for source_file in src/bin/*.rs; do
    executable=$build_directory/$(basename "$source_file" .rs)
    elf_headers=$(readelf --program-headers --dynamic "$executable")
    [[ $elf_headers != *INTERP* && $elf_headers != *NEEDED* ]] || die "$executable is not statically linked"
    cp "$executable" "$archive_root/bin"
done
cp scripts/local.sh "$archive_root/scripts"
cp README.md LICENSE "$archive_root"
"$build_directory/mapline" man "$archive_root/man/man1"
for shell in bash zsh fish; do
    "$build_directory/mapline" completions $shell >"$archive_root/completions/mapline.$shell"
done

tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mode=go=u-w \
    --file "$staging_directory/archive" --directory "$staging_directory" "$archive_name"
mv "$staging_directory/archive" "target/dist/$archive_name.tar.gz"
echo "$PWD/target/dist/$archive_name.tar.gz"
