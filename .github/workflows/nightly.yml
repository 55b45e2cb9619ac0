# Pull requests never start this, because it runs on a machine of ours.
name: Fuzz a GPU

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      seed:
        description: The campaign's seed; today's date if empty
        default: ""
      seconds:
        description: How long to fuzz
        default: "3600"
      baseline:
        description: The version of NVIDIA's wheel nvidia-cuda-nvcc whose ptxas is the baseline
        default: ""

permissions:
  contents: read

concurrency:
  group: gpu

jobs:
  fuzz:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 360
    env:
      SEED: ${{ inputs.seed }}
      BUDGET: ${{ inputs.seconds || 3600 }}
      BASELINE: ${{ inputs.baseline || vars.BASELINE_PTXAS || '13.0.88' }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: ./dev build
      - name: Get the baseline
        run: python3 -m pip install --no-deps --target "$RUNNER_TEMP/baseline" "nvidia-cuda-nvcc==$BASELINE"
      - name: Fuzz
        run: >
          build/bin/ptxrun fuzz --seed "${SEED:-$(date -u +%Y%m%d)}" --time "$BUDGET"
          --baseline "$RUNNER_TEMP"/baseline/nvidia/cu*/bin/ptxas
          --known fuzz/known-bugs.toml --out campaign --junit campaign.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: findings-${{ github.run_id }}-${{ github.run_attempt }}
          path: |
            campaign
            campaign.xml
