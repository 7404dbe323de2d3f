#!/bin/sh
# The official clients of both protocol eras and the official filesystem server, for tests/cli/guard/sdk.
set -eu

command -v npm >/dev/null || apt-get install -y --no-install-recommends nodejs npm
npm install --silent --ignore-scripts --no-package-lock --prefix "${CI_TOOLS:-/opt/tooltrail-ci}/guard" \
    @modelcontextprotocol/sdk@1.32.3 @modelcontextprotocol/client@2.6.0 @modelcontextprotocol/server@2.6.0 \
    @modelcontextprotocol/node@2 @modelcontextprotocol/server-filesystem@2026.8.31 zod@4
