name: Install ptxlab
description: Puts ptxlab on PATH, so that later steps can test CUDA code without a GPU. Builds it once and caches it.
branding:
  icon: cpu
  color: green

outputs:
  cache-hit:
    description: Whether the executable came from the cache.
    value: ${{ steps.restore.outputs.cache-hit }}

runs:
  using: composite
  steps:
    # The executable depends on these sources, and needs at least the C library that it was built with.
    - id: key
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sources=$(find Cargo.toml Cargo.lock build.rs src crates -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=ptxlab-$RUNNER_OS-$RUNNER_ARCH-$(getconf GNU_LIBC_VERSION | tr ' ' -)-${sources:0:20}" >> "$GITHUB_OUTPUT"

    - id: restore
      uses: actions/cache/restore@v4
      with:
        path: ~/.ptxlab/bin
        key: ${{ steps.key.outputs.key }}

    - if: steps.restore.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo=(cargo)
        if command -v rustup > /dev/null; then
          rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          cargo=(rustup run --install "$rust" cargo)
        fi
        # The job's own flags are meant for its code, and could tie the cached executable to this runner's CPU.
        env -u RUSTFLAGS "${cargo[@]}" install --locked --force --path . --root ~/.ptxlab --target-dir "$RUNNER_TEMP/ptxlab"

    # Saved now rather than after the job, so that failing tests do not cost the next run a build.
    - if: steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ~/.ptxlab/bin
        key: ${{ steps.key.outputs.key }}

    - shell: bash
      run: echo ~/.ptxlab/bin >> "$GITHUB_PATH"
