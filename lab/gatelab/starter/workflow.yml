# Set the repository variable GATELAB_SOURCE to where gatelab is installed from: a git+https address
# with a commit, or the path of a wheel.
name: gatelab

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install gatelab
        env:
          SOURCE: ${{ vars.GATELAB_SOURCE }}
        run: python -m pip install "${SOURCE:?set the repository variable GATELAB_SOURCE}"
      - name: Check the change
        env:
          BASE: ${{ github.base_ref }}
        run: gatelab check --repo ./ --base "origin/$BASE" --markdown "$GITHUB_STEP_SUMMARY" --sarif "$RUNNER_TEMP/gatelab/gatelab.sarif"
      - name: Export the verdict, for `gatelab import`
        if: ${{ !cancelled() }}
        run: gatelab export "$RUNNER_TEMP/gatelab/evidence"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gatelab-${{ github.run_id }}-${{ github.run_attempt }}
          path: ${{ runner.temp }}/gatelab
