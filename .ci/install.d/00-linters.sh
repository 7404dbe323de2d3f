#!/usr/bin/env bash
# The linters of .ci/lint, and what the tests of unattended runs need: promtool, faketime and a YAML reader.
set -euo pipefail
apt-get install -y -qq --no-install-recommends cron faketime prometheus shellcheck systemd
pip install --quiet kubernetes-validate mypy pyyaml ruff
if [ ! -x "$CI_TOOLS/bin/cargo-deny" ]; then
    micromamba create --quiet --yes --prefix "$CI_TOOLS/conda" --channel conda-forge actionlint cargo-deny
    mkdir -p "$CI_TOOLS/bin"
    ln -sf ../conda/bin/actionlint ../conda/bin/cargo-deny "$CI_TOOLS/bin/"
fi
npm install --silent --ignore-scripts --prefix "$CI_TOOLS/linters" oxlint typescript @types/node@20
