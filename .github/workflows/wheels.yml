name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths:
      - .github/workflows/wheels.yml
      - "**/Cargo.*"
      - Makefile
      - pyproject.toml
      - scripts/check_dist.py
      - scripts/collect_licences.py
      - scripts/slim_wheel.py
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup update stable --no-self-update
      - name: Build
        if: runner.os != 'Windows'
        run: |
          make wheel
          git diff --exit-code LICENSE-THIRD-PARTY
      - name: Build without make
        if: runner.os == 'Windows'
        run: |
          python -m pip install --upgrade pip
          python -m pip install --group wheel
          maturin build --release --locked --out dist
          python scripts/slim_wheel.py
          python scripts/check_dist.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        if: matrix.os == 'ubuntu-24.04'
        with:
          name: sdist
          path: dist/*.tar.gz
          if-no-files-found: error

  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
        python: ["3.11", "3.13"]
        package: [wheel]
        include:
          - { os: ubuntu-24.04, python: "3.12", package: sdist }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v5
        with:
          name: ${{ matrix.package == 'sdist' && 'sdist' || format('wheel-{0}', matrix.os) }}
          path: dist
      - run: rustup update stable --no-self-update
        if: matrix.package == 'sdist'
      - name: Install
        run: |
          python -m pip install --upgrade pip
          python -m pip install --no-cache-dir dist/tokensieve-* --group test
      - name: Generate
        run: >-
          tokensieve generate "Tell me about a dog."
          --model HuggingFaceTB/SmolLM2-135M-Instruct --max-new-tokens 16
      # python/ is not on the import path, so the tests see only what was installed.
      - name: Test
        run: >-
          python -m pytest
          tests/core/test_budget.py tests/core/test_matcher.py
          tests/constraints/test_english.py tests/constraints/test_grammar.py
          tests/constraints/test_json_schema.py tests/constraints/test_phrases.py
          tests/constraints/test_regex.py tests/constraints/test_words.py
          tests/sampler/test_sampler.py tests/vocabulary tests/processor

  release:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag names the version
        run: ls "dist/tokensieve-${TAG#v}.tar.gz"
      - name: Attach the files to the release
        run: |
          if gh release view "$TAG" > /dev/null; then
            gh release upload "$TAG" dist/*
          else
            gh release create "$TAG" dist/* --verify-tag --generate-notes
          fi
