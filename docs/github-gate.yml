# Save as .github/workflows/robustness.yml. It expects your model in model/, labelled rows in
# test.csv, and subvert in requirements.txt. Tag a commit whose model you trust:
#
#   git tag robustness-baseline && git push origin robustness-baseline
#
# A change must hold up against the commit that it builds on, and against that tag. The tag stays
# where it is until you move it, so small losses cannot add up from one merge to the next.
name: Robustness

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    name: Against the ${{ matrix.name }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: base commit
            ref: ${{ github.event.pull_request.base.sha || github.event.before }}
          - name: tag
            ref: refs/tags/robustness-baseline
    steps:
      - uses: actions/checkout@v6
        with:
          lfs: true
      - uses: actions/checkout@v6
        with:
          ref: ${{ matrix.ref }}
          path: old
          lfs: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install -r requirements.txt

      # The old model is attacked afresh. No cached audit can go missing, and the gate can verify
      # the old model on just the rows that the new one loses.
      - name: Gate
        run: |
          subvert gate model test.csv --baseline old/model --limit 500 --out gate \
            >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: gate against the ${{ matrix.name }}
          path: gate
