# Save as .github/workflows/robustness.yml. It expects your model in model/, labelled rows in
# test.csv, and subvert in requirements.txt.
name: Robustness

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install -r requirements.txt

      # The last audit that passed on main, of these rows and with this version of subvert
      - uses: actions/cache/restore@v4
        with:
          path: baseline
          key: audit-${{ hashFiles('test.csv', 'requirements.txt') }}-${{ github.sha }}
          restore-keys: audit-${{ hashFiles('test.csv', 'requirements.txt') }}-

      - name: Gate
        run: |
          # Set the floors for your model: with no baseline in the cache, they are the only checks.
          flags=(--limit 500 --min-clean-accuracy 0.8 --min-accuracy-under-attack 0.2 --out gate)
          if [ -d baseline ]; then flags+=(--baseline baseline); fi
          subvert gate model test.csv "${flags[@]}" >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate
          path: gate

      - if: github.event_name == 'push'
        run: rm -rf baseline && cp -r gate/candidate baseline
      - uses: actions/cache/save@v4
        if: github.event_name == 'push'
        with:
          path: baseline
          key: audit-${{ hashFiles('test.csv', 'requirements.txt') }}-${{ github.sha }}
