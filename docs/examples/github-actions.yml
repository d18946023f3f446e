# Runs the full sweep in shards on every commit, and compares a pull request with the last green run of main.
# Copy it to .github/workflows/. It expects GPU runners of one model, with quantcheck on their PATH, and a file
# known-failures.txt in the repository, which may be empty.
name: quantcheck

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  actions: read

jobs:
  shard:
    runs-on: [self-hosted, linux]
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      # Build your kernels here, and give their plug-in to --backend.
      - name: Run one shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        # Status 1 is a failed case, which the next job reports. Status 2 fails here.
        run: |
          quantcheck run --level full --backend cuda --known-failures known-failures.txt \
            --shard "$SHARD/$SHARDS" --out shard || test $? -eq 1
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard

  verdict:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: [self-hosted, linux]
    steps:
      # This also clears what an earlier job left on the runner.
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge
        run: quantcheck merge shards/* --out results
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: results
      - name: Compare with main
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          last=$(gh run list --workflow quantcheck --branch main --event push --status success --limit 1 \
            --json databaseId --jq '.[].databaseId')
          if [ -z "$last" ]; then
            echo "main has no green run to compare with yet" >> "$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          gh run download "$last" --name results --dir baseline
          quantcheck diff baseline results --markdown >> "$GITHUB_STEP_SUMMARY"
