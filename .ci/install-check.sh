#!/usr/bin/env bash
# Installs the last commit from a git URL and from its packages, and uses each binary outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
scratch=$(mktemp -d)
trap 'kill "${registry_process:-}" 2> /dev/null || true; rm -rf "$scratch"' EXIT

cargo build --quiet --locked --workspace --bin fleet
cargo package --quiet --workspace --exclude tooltrail-benchmarks --no-verify --allow-dirty --exclude-lockfile
cd "$scratch"
cargo install --quiet --debug --locked --root from-git --git "file://$checkout" tooltrail

# The packages are in no registry yet, so a patch stands in for one.
mkdir packages
patches=()
for archive in "$CARGO_TARGET_DIR"/package/*.crate; do
    tar --extract --touch --file "$archive" --directory packages
    folder=$(basename "$archive" .crate)
    case ${folder%-*} in
        tooltrail) binary_package=packages/$folder ;;
        *) patches+=(--config "patch.crates-io.${folder%-*}.path='$scratch/packages/$folder'") ;;
    esac
done
cp "$checkout/Cargo.lock" "$binary_package"
cargo install --quiet --debug --locked --root from-packages --path "$binary_package" "${patches[@]}"

"$CARGO_TARGET_DIR/debug/fleet" 20 > registry &
registry_process=$!
for root in from-git from-packages; do
    "$root/bin/tooltrail" demo --into "$root/demo" > /dev/null
    "$root/bin/tooltrail" run --data "$root/data" --registry "$(cat registry)" --allow-private
    "$root/bin/tooltrail" verify --data "$root/data"
done
