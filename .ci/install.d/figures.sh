#!/usr/bin/env bash
# DuckDB, which a test runs every query in.
set -euo pipefail
pip install --quiet duckdb
