name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
      - name: Install and run the wheel
        shell: bash
        run: |
          python -m pip install dist/*.whl
          facecore demo
          python tests/smoke.py
      - name: Add the extras, and take a whole photo from its bytes to a name
        shell: bash
        run: |
          python -m pip install "$(echo dist/*.whl)[photos,server,plot,dask]" scikit-image
          python tests/smoke.py photos server plot dask
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make package
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
