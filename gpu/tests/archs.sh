#!/usr/bin/env bash
# archs.sh CMAKE: which GPUs the scripts and CMake compile for. The GPUs, nvcc and the build are stand-ins.
set -euo pipefail
cmake=$1
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"
archs_script=$root/scripts/cmake/gpu_archs.cmake
enter_scratch_folder
root=$scratch
unset QUANTCHECK_CUDA
mkdir build
gpus=

nvidia-smi() { tr ' ' '\n' <<<"$gpus"; }
find_nvcc() { echo /bin/nvcc; }
build() { echo "$*"; }

# expect PATTERN COMMAND...
expect() {
    local output
    output=$("${@:2}" 2>&1) || true
    [[ $output =~ $1 ]] || {
        echo "with GPUs '$gpus', \`${*:2}\` must print '$1', and printed: $output"
        exit 1
    }
}

for pair in 8.9=89 9.0=90a 10.0=100a 10.3=103a 11.0=110a 12.0=120a 12.1=121a '12.0 8.0 9.0 9.0=90a;120a'; do
    gpus=${pair%=*} expect "CUDA=ON -DQUANTCHECK_GPU_ARCHS=${pair#*=} " build_for_this_machine
done
gpus=8.0 expect 'QUANTCHECK_CUDA=ON scripts/run.*CUDA=OFF' build_for_this_machine
gpus='' QUANTCHECK_CUDA=ON expect 'CUDA=ON -DQUANTCHECK_GPU_ARCHS=90a ' build_for_this_machine
gpus='' expect 'CUDA=ON -DQUANTCHECK_GPU_ARCHS=90a ' build_default

printf '%s\n' QUANTCHECK_GPU_ARCHS:STRING=90a QUANTCHECK_FOUND_ARCHS:INTERNAL=90a >build/CMakeCache.txt
gpus=10.3 expect 'GPU_ARCHS=103a' build_default
printf '%s\n' QUANTCHECK_GPU_ARCHS:STRING=89 QUANTCHECK_FOUND_ARCHS:INTERNAL=90a >build/CMakeCache.txt
gpus=10.3 expect 'CUDA=ON -DCMAKE_CUDA_COMPILER=/bin/nvcc$' build_default

expect 'kernels for 89;90a;121a$' "$cmake" '-DQUANTCHECK_GPU_ARCHS=89;90;90a;121a' -P "$archs_script"
expect "holds '80'" "$cmake" -DQUANTCHECK_GPU_ARCHS=80 -P "$archs_script"
expect 'is empty' "$cmake" -DQUANTCHECK_GPU_ARCHS= -P "$archs_script"
