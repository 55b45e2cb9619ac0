name: ptxrun
description: Installs ptxrun, and runs a command's CUDA kernels on the runner's CPU.

inputs:
  run:
    description: A bash script to run under `ptxrun exec`. Without one, ptxrun is only installed.
    default: ""
  flags:
    description: >-
      Flags for `ptxrun exec`, such as `--sanitize --keep-going --suppressions known.toml --sarif findings.sarif`.
      They are split at white space, and nothing is expanded.
    default: ""
  working-directory:
    description: Where the script runs.
    default: .
  python:
    description: The Python to install into, 3.10 or later.
    default: python
  wheel:
    description: The path or URL of a wheel. Without one, this action's own source is built once, and cached.
    default: ""

runs:
  using: composite
  steps:
    - id: source
      if: inputs.wheel == ''
      shell: bash
      run: |
        if [[ $RUNNER_OS-$RUNNER_ARCH != Linux-X64 ]]; then
          echo "::error::This action builds ptxrun only on x86-64 Linux. On Arm Linux, name a wheel with the input 'wheel'."
          exit 1
        fi
        # A branch or a tag may move, so the cache's key is the source itself.
        cd "$GITHUB_ACTION_PATH"
        digest=$(find . \( -path './.?*' -o -path './build*' \) -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
        echo "digest=${digest%% *}" >>"$GITHUB_OUTPUT"

    - id: cache
      if: inputs.wheel == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/ptxrun/dist
        key: ptxrun-wheel-${{ steps.source.outputs.digest }}

    - if: inputs.wheel == '' && steps.cache.outputs.cache-hit != 'true'
      uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none

    - if: inputs.wheel == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: PTXRUN_TOOLCHAIN=conda PTXRUN_BUILD_DIR=$RUNNER_TEMP/ptxrun "$GITHUB_ACTION_PATH/dev" wheel

    # Saved now, since a job whose tests fail saves nothing at its end.
    - if: inputs.wheel == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/ptxrun/dist
        key: ptxrun-wheel-${{ steps.source.outputs.digest }}

    - shell: bash
      env:
        WHEEL: ${{ inputs.wheel }}
        PYTHON: ${{ inputs.python }}
      run: |
        [[ -n $WHEEL ]] || WHEEL=$(printf %s "$RUNNER_TEMP"/ptxrun/dist/*.whl)
        # pip would look anything else up in an index.
        if [[ ${WHEEL%%[?#]*} != *.whl ]]; then
          echo "::error::The input 'wheel' must be the path or URL of a .whl file."
          exit 1
        fi
        "$PYTHON" -m pip install -- "$WHEEL"
        "$PYTHON" - >>"$GITHUB_PATH" <<'END'
        from importlib.metadata import files
        print(next(each for each in files("ptxrun") if each.match("../bin/ptxrun")).locate().resolve().parent)
        END

    - if: inputs.run != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PTXRUN_ACTION_FLAGS: ${{ inputs.flags }}
        PTXRUN_ACTION_SCRIPT: ${{ inputs.run }}
      run: |
        read -r -a flags <<<"${PTXRUN_ACTION_FLAGS//$'\n'/ }"
        exec ptxrun exec "${flags[@]}" -- bash --noprofile --norc -eo pipefail -c "$PTXRUN_ACTION_SCRIPT"
