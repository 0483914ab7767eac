name: Systems

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  same-bits:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install ".[plot]"
      - run: hetero devices
      - run: hetero conformance numba --keep-going
      - run: hetero threephoton tests/stored/threephoton-1.json --output run.json --plot run.pdf
      - name: The digest is the stored one
        shell: python
        run: |
          import json
          from pathlib import Path

          files = "run.json", "tests/stored/threephoton-1.json"
          found, stored = (json.loads(Path(x).read_bytes())["digest"] for x in files)
          assert found == stored, f"The digest is {found}, and not {stored}."
