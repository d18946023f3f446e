#!/usr/bin/env bash
# on_gpu.sh ARCHS COMMAND...: runs quantcheck, and exits with 77 if this build has no GPU to run on.
set -uo pipefail
read -ra archs <<<"$1"
shift

output=$("$@" 2>&1)
status=$?
echo "$output"
[[ $status == 2 && $output == *"the backend '"*"' cannot run"* ]] || exit $status

# A backend that cannot start on a GPU that it was built for is broken, and must not pass for a skip.
present=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d .)
for arch in "${archs[@]}"; do
    [[ ${arch%[af]} != "$present" ]] || exit $status
done
exit 77
