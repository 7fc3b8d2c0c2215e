name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Every check, with the tests on the newest Python and on the lowest declared versions too.
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # A Debian image, because the browser tests use Debian's Chromium.
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run

  others:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: python -m pip install --editable ".[dev]"
      - run: nbdev-test
      - run: python -m pytest -q -n auto
