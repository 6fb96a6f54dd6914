# Make the job `gatelab` a required check. It can fail only once the base branch's policy says mode = "block".
name: gatelab

on:
  pull_request:
  merge_group:
  push: # gives direct commits a verdict, and fills the cache that pull requests start from
    branches: ["<TRUNK>"]

permissions:
  contents: read

env:
  # A git+https address with a commit, the address of a wheel, or the path of a wheel in this repository.
  GATELAB_SOURCE: "<SOURCE>"
  PROJECT: "<PROJECT>"
  BASE: ${{ github.event.merge_group.base_sha || github.base_ref && format('origin/{0}', github.base_ref) || github.event.before }}

jobs:
  gatelab:
    runs-on: ubuntu-latest
    steps:
      # Every step but the last carries on after an error, so that only the last one decides.
      - name: Check out the base
        continue-on-error: true
        uses: actions/checkout@v5
        with:
          ref: ${{ github.event.merge_group.base_sha || github.base_ref || github.event.before }}
          fetch-depth: 0
          submodules: recursive
          lfs: true
          persist-credentials: false
      - name: Read the mode
        id: mode
        continue-on-error: true
        run: |
          git rev-parse --verify "$BASE^{commit}"
          policy=$(git show "$BASE:${PROJECT}gatelab-policy.toml" 2>/dev/null || true)
          if ! grep -qiE "^\W*mode\W*=\W*block" <<<"$(cut -d '#' -f 1 <<<"$policy")"; then
            echo "advisory=true" >>"$GITHUB_OUTPUT"
          fi
      - uses: astral-sh/setup-uv@v7
        continue-on-error: true
        with:
          enable-cache: false
      - uses: actions/cache@v5
        continue-on-error: true
        with:
          path: |
            ~/.cache/gatelab
            ~/.cache/uv
          key: gatelab-${{ runner.os }}-${{ hashFiles('**/*.lock', '**/pyproject.toml', '**/requirements*.txt', '**/package-lock.json', '.github/workflows/gatelab.yml') }}
          restore-keys: gatelab-${{ runner.os }}-
      - name: Install gatelab
        continue-on-error: true
        timeout-minutes: 10
        run: uv tool install --no-config --python ">=3.11" "${GATELAB_SOURCE:?set GATELAB_SOURCE in this workflow}"
      - name: Check out the change
        id: checkout
        continue-on-error: true
        uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          fetch-depth: 0
          submodules: recursive
          lfs: true
          persist-credentials: false
      - name: Install the Python that the project asks for, if the runner lacks it
        continue-on-error: true
        run: uv python find --directory "./$PROJECT" || uv python install --directory "./$PROJECT"
      - name: Check the change
        id: check
        if: steps.checkout.outcome == 'success'
        continue-on-error: true
        timeout-minutes: 60
        run: >-
          gatelab check --repo "./$PROJECT" --base "$BASE" --fresh --annotate
          --markdown "$GITHUB_STEP_SUMMARY" --sarif "$RUNNER_TEMP/gatelab/gatelab.sarif"
      - name: Export the verdict, for `gatelab import --github`
        continue-on-error: true
        run: gatelab export "$RUNNER_TEMP/gatelab/evidence"
      - uses: actions/upload-artifact@v6
        continue-on-error: true
        with:
          name: gatelab-${{ github.run_id }}-${{ github.run_attempt }}
          path: ${{ runner.temp }}/gatelab
      - name: Decide
        if: github.event_name != 'push'
        env:
          ADVISORY: ${{ steps.mode.outputs.advisory }}
          OUTCOME: ${{ steps.check.outcome }}
        run: |
          if [ "$OUTCOME" = success ]; then
            exit 0
          elif [ "$ADVISORY" = true ]; then
            echo "::warning::gatelab could not check this change. The gate is not in block mode, so the job passes."
          else
            echo "::error::gatelab blocks this change, or could not check it. See the summary and the steps above."
            exit 1
          fi
