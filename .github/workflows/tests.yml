name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    container: debian:12 # whose clang-format and clang-tidy the sources follow
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: scripts/setup
      - name: Self-test on Metal
        shell: bash
        run: .venv/bin/wick selftest --device metal | tee -a "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        run: make test
