#!/bin/sh
# A browser for tests/cli/site/browser.mjs, with Playwright to drive it and axe to check that the pages are accessible.
set -eu
apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core
command -v npm >/dev/null || apt-get install -y -qq --no-install-recommends nodejs npm
npm install --silent --ignore-scripts --no-package-lock --prefix "${CI_TOOLS:-/opt/tooltrail-ci}/browser" \
    playwright-core@1 axe-core@4
