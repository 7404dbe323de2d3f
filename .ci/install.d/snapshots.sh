#!/usr/bin/env bash
# A real S3 server, the stock tools that check a snapshot, and the programs that a snapshot must open in.
set -euo pipefail
tools=${CI_TOOLS:-/opt/tooltrail-ci}

apt-get install -y -qq --no-install-recommends bubblewrap minisign
pip install --quiet duckdb pandas polars pyarrow pyyaml
if [ ! -x "$tools/seaweedfs/bin/weed" ]; then
    micromamba create --quiet --yes --prefix "$tools/seaweedfs" --channel conda-forge seaweedfs
fi
mkdir -p "$tools/bin"
ln -sf ../seaweedfs/bin/weed "$tools/bin/"
