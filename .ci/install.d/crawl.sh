#!/bin/sh
# The official TypeScript and Python SDKs, of both protocol eras, for the servers in tests/cli/crawl/sdk.
set -eu
home=${CI_TOOLS:-/opt/tooltrail-ci}/mcp-sdks

command -v npm >/dev/null || apt-get install -y --no-install-recommends nodejs npm
npm install --silent --ignore-scripts --no-package-lock --prefix "$home/node" \
    @modelcontextprotocol/sdk@1.32.3 @modelcontextprotocol/server@2.6.0 @modelcontextprotocol/node@2 zod@4

for version in 1.30.0 2.4.1; do
    folder=$home/python-${version%%.*}
    [ -d "$folder" ] || python3 -m venv --without-pip "$folder"
    pip --quiet --disable-pip-version-check --python "$folder/bin/python" install "mcp==$version"
done
