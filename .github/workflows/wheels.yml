# Builds and tests what a release consists of, and keeps it with the run. It publishes nothing.
name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [pyproject.toml, setup.py, MANIFEST.in, .github/workflows/wheels.yml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install build 'cibuildwheel>=4,<5'
      - run: python -m cibuildwheel --output-dir dist
      - if: matrix.os == 'ubuntu-latest'
        run: python -m build --sdist
      - uses: actions/upload-artifact@v6
        with:
          name: dist-${{ matrix.os }}
          path: dist
          if-no-files-found: error
