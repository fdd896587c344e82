# A tag such as v0.2.0 builds a wheel and an archive for each platform, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  build:
    # Each platform builds on a machine of its own kind, since the program prints its completions and manual pages.
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Check that the tag names this version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: stable
          manylinux: "2_28"
          args: --release --out target/wheels

      - name: Pack the archive
        uses: goreleaser/goreleaser-action@v7
        with:
          version: "~> v2"
          args: release --snapshot --clean
        env:
          LOGQUET_BUILT: "1"

      - name: Try both
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --no-index target/wheels/*-py3-none-*.whl
          "$RUNNER_TEMP/venv/bin/logquet" report examples/jobs
          tar -xzf target/dist/*.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          "$RUNNER_TEMP/logquet" report "$RUNNER_TEMP/examples/jobs"

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          if-no-files-found: error
          path: |
            target/wheels/*.whl
            target/dist/*.tar.gz
            target/dist/*.sha256

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true

      - name: Attach the files to a draft release
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes wheels/* dist/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
