name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  x86_64:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      # The action builds the wheel, so this tests both.
      - uses: ./
        with:
          run: |
            ptxrun run examples/saxpy.toml
            python -c 'import ctypes, ptxrun; assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0'
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-x86_64
          path: ${{ runner.temp }}/ptxrun/dist/*.whl

  aarch64:
    runs-on: ubuntu-24.04-arm
    # On Arm, the toolchain is Debian's.
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ./dev wheel
      - run: tests/wheel_test.sh "$PWD"/build/dist/*.whl "$PWD/.cache/python-lint/bin/python" OFF
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-aarch64
          path: build/dist/*.whl
