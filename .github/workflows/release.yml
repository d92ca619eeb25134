# Builds wheels and binaries. For a tag, it attaches them to a draft release. It uploads to no registry.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out wheels
      - name: Install the wheel, and call a function of a stored firmware
        run: |
          python3 -m venv "$RUNNER_TEMP/environment"
          . "$RUNNER_TEMP/environment/bin/activate"
          pip install --no-index wheels/*.whl
          python -c 'import avrct; assert avrct.Simulator("tests/product/cli/release-0.1.0/stored.elf", call="main()").run()'
          [ "$GITHUB_REF_TYPE" != tag ] || [ "$(avrct --version)" = "avrct ${GITHUB_REF_NAME#v}" ]
      - name: Pack the wheel's binary on its own
        run: |
          mkdir dist
          cp wheels/*.whl dist
          cp "$RUNNER_TEMP/environment/bin/avrct" .
          tar -czf "dist/avrct-$TARGET.tar.gz" avrct README.md LICENSE-APACHE LICENSE-MIT
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum avrct-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes avrct-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
