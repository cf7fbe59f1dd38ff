name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  run:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: python:3.11-bookworm # .ci/run installs Debian's packages
      options: --init # the tests leave orphans, which something must reap
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # .ci/packages installs from this clone
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - name: Trust the clone, which another user owns
        run: git config --global --add safe.directory '*'
      - run: .ci/run
