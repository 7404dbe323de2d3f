#!/usr/bin/env bash
# Puts a release's archive and its SBOM in a folder: .ci/package.sh FOLDER. Needs cargo-cyclonedx.
set -euo pipefail
mkdir -p "$1"
out=$(realpath "$1")
cd "$(dirname "$0")/.."

cargo build --release --locked
binary=${CARGO_TARGET_DIR:-target}/release/tooltrail
name=$("$binary" --version | tr ' ' -)-$(rustc --print host-tuple)
stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT

"$binary" demo --into "$stage/demo" > /dev/null
mkdir -p "$stage/$name/completions"
cp -r "$binary" LICENSE README.md CHANGELOG.md docs deploy "$stage/$name"
for shell in bash fish zsh; do
    "$binary" completions "$shell" > "$stage/$name/completions/tooltrail.$shell"
done
tar --create --gzip --file "$out/$name.tar.gz" --directory "$stage" "$name"

# It writes one for each crate of the workspace; the binary's covers them all.
cargo cyclonedx --format json --spec-version 1.5 --override-filename sbom
mv sbom.json "$out/$name.cdx.json"
rm ./*/sbom.json
