# Copy this to .github/workflows/nightly.yml in your fork. The runner's disk is empty each night, so the run restores
# its history from the bucket, and takes its signing key from a secret. docs/running.md lists the settings.
name: Nightly snapshot

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: nightly

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: cache
        uses: actions/cache@v4
        with:
          path: target/release/tooltrail
          key: tooltrail-${{ github.sha }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: rustup toolchain install 1.95 --profile minimal && cargo +1.95 build --release --locked
      - name: Set up the sandbox
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          pipx install uv
      - run: target/release/tooltrail run --verbose --deadline 5h
        env:
          TOOLTRAIL_TO: ${{ vars.TOOLTRAIL_TO }}
          TOOLTRAIL_CONTACT: ${{ github.server_url }}/${{ github.repository }}
          TOOLTRAIL_SIGNING_KEY: ${{ secrets.TOOLTRAIL_SIGNING_KEY }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          AWS_REGION: ${{ vars.AWS_REGION }}
