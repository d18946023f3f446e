# shellcheck shell=bash
# What the shell scripts here and in .ci share. They source it.

root=$(cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cores=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

note() {
    echo "quantcheck: $*" >&2
}

has_program() {
    command -v "$1" >/dev/null
}

has_header() {
    "${CC:-cc}" -E -x c - <<<"#include <$1>" >/dev/null 2>&1
}

# Asks for what a package provides, not for its name, so a copy from elsewhere will do.
has_package() {
    case $1 in
    build-essential) has_program "${CC:-cc}" && has_program "${CXX:-c++}" && has_program make ;;
    libjansson-dev) has_header jansson.h ;;
    libxxhash-dev) has_header xxhash.h ;;
    zlib1g-dev) has_header zlib.h ;;
    libmpfr-dev) has_header mpfr.h ;;
    check) has_header check.h ;;
    gnuplot-nox) has_program gnuplot ;;
    libomp-dev) compgen -G '/usr/lib/llvm-*/lib/clang/*/include/omp.h' >/dev/null ;;
    libclang-rt-dev) compgen -G "$(clang -print-resource-dir 2>/dev/null)/lib/*/libclang_rt.fuzzer*.a" >/dev/null ;;
    python3-numpy | python3-torch) /usr/bin/python3 -c "import ${1#python3-}" 2>/dev/null ;;
    python3-dev) compgen -G '/usr/lib/*/libpython3*.so' >/dev/null ;;
    python3-venv) /usr/bin/python3 -c 'import ensurepip, venv' 2>/dev/null ;;
    *) has_program "$1" ;;
    esac
}

# Fails, with the command to run, where it cannot install them.
install_missing() {
    local package missing=() as_root=()
    for package in "$@"; do
        has_package "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    if has_program apt-get && { ((EUID == 0)) || has_program sudo; }; then
        note "installing ${missing[*]}"
        # One stale source fails the update, though the others may have all that is needed.
        "${as_root[@]}" apt-get update -qq >&2 || note "apt-get update failed; trying the lists at hand"
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2 && return 0
    fi
    note "cannot install what is missing. On Debian or Ubuntu, as root: apt-get install ${missing[*]}"
    return 1
}

install_for_program() {
    install_missing build-essential cmake libjansson-dev libxxhash-dev zlib1g-dev || exit 2
    install_missing gnuplot-nox || note "reports will have no plots"
}

install_for_tests() {
    install_missing build-essential cmake libjansson-dev libxxhash-dev zlib1g-dev gnuplot-nox pkg-config check libmpfr-dev ||
        exit 2
}

# python_environment FOLDER PACKAGE...: it also sees the system's packages, such as Debian's PyTorch.
python_environment() {
    local folder=$1
    shift
    [[ $(cat "$folder/packages" 2>/dev/null) != "$*" ]] || return 0
    install_missing python3-venv || exit 2
    note "installing $* into $folder"
    /usr/bin/python3 -m venv --system-site-packages "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@" >&2
    echo "$*" >"$folder/packages"
}

# Debian's NumPy is the one that its PyTorch was built for.
install_python_for_tests() {
    test_python=${QUANTCHECK_TEST_PYTHON:-$root/build/venv/bin/python}
    [[ $test_python == "$root"/build/venv/* ]] || return 0
    install_missing python3-numpy || exit 2
    python_environment "$root/build/venv" 'ml_dtypes>=0.5,<0.6' pytest pytest-xdist safetensors==0.4.5 gfloat==0.5.2
}

# A trial compilation also catches a host compiler that nvcc refuses.
nvcc_compiles_for() {
    local nvcc=$1 arch folder status=0
    shift
    folder=$(mktemp -d)
    printf '%s\n' 'static_assert(CUDART_VERSION >= 12050);' '__global__ void kernel() {}' >"$folder/trial.cu"
    for arch in "$@"; do
        "$nvcc" -std=c++20 "-gencode=arch=compute_$arch,code=sm_$arch" -c "$folder/trial.cu" -o "$folder/trial.o" \
            >/dev/null 2>&1 || status=1
    done
    rm -r "$folder"
    return $status
}

# Prints the first nvcc that compiles for all the given architectures, or says why there is none.
find_nvcc() {
    local nvcc refused=
    for nvcc in "${CUDACXX:-}" "$(command -v nvcc)" /usr/local/cuda/bin/nvcc /usr/local/cuda-*/bin/nvcc; do
        [[ -x $nvcc ]] || continue
        if nvcc_compiles_for "$nvcc" "$@"; then
            echo "$nvcc"
            return 0
        fi
        refused=${refused:-$nvcc}
    done
    if [[ $refused ]]; then
        note "$refused ($("$refused" --version | grep -o 'release [0-9.]*')) cannot compile C++20 for $*." \
            "The kernels need CUDA 12.5 or later (12.8 for 100a and 120a), and a host compiler that it supports."
    else
        note "found no nvcc on the PATH or under /usr/local/cuda"
    fi
    return 1
}

# Prints the compute capability of each kind of GPU in this machine, such as 90.
gpu_capabilities() {
    { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || true; } |
        sed -n 's/^\([0-9]*\)\.\([0-9]\)\r\?$/\1\2/p' | sort -nu
}

# Prints what nvcc calls those of them that can run the kernels, which takes FP8 instructions.
gpu_archs() {
    gpu_capabilities | awk '$1 >= 89 { print $1 ($1 > 89 ? "a" : "") }'
}

# Where nvidia-smi is missing, a driver's device file is taken for a GPU that can.
can_run_kernels() {
    [[ $(gpu_archs) ]] || [[ -z $(gpu_capabilities) && (-e /dev/nvidia0 || -e /dev/dxg) ]]
}

# configure FOLDER [CMAKE OPTION...]
configure() {
    local folder=$1
    shift
    cmake -S "$root" -B "$folder" --log-level=WARNING "$@" >&2
}

# build FOLDER [CMAKE OPTION...]
build() {
    note "building in $1"
    configure "$@"
    cmake --build "$1" --parallel "$cores" >&2
}

cached() {
    sed -n "s/^$1:[A-Z]*=//p" "$root/build/CMakeCache.txt" 2>/dev/null || true
}

# Builds into build/, with the GPU backends if they can be compiled and QUANTCHECK_CUDA is not OFF.
build_default() {
    local nvcc archs list
    mapfile -t archs < <(gpu_archs)
    if [[ ${QUANTCHECK_CUDA:-} != OFF ]] && nvcc=$(find_nvcc "${archs[@]:-90a}"); then
        # CMake would drop its whole cache if the compiler changed.
        [[ $(cached CMAKE_CUDA_COMPILER) == /* ]] || set -- "-DCMAKE_CUDA_COMPILER=$nvcc" "$@"
        # A user's choice of GPUs stands. Our own follows the machine, and is Hopper until one has a GPU.
        list=$(IFS=';' && echo "${archs[*]:-$(cached QUANTCHECK_FOUND_ARCHS)}")
        if [[ $(cached QUANTCHECK_GPU_ARCHS) == "$(cached QUANTCHECK_FOUND_ARCHS)" ]]; then
            set -- "-DQUANTCHECK_GPU_ARCHS=${list:-90a}" "-DQUANTCHECK_FOUND_ARCHS:INTERNAL=${list:-90a}" "$@"
        fi
        build "$root/build" -DQUANTCHECK_CUDA=ON "$@"
    else
        note "building without the GPU backends"
        build "$root/build" -DQUANTCHECK_CUDA=OFF "$@"
    fi
}

# The same, but it does not start compiling kernels that nothing here can run, unless QUANTCHECK_CUDA is ON.
build_for_this_machine() {
    if [[ ${QUANTCHECK_CUDA:-} || $(cached QUANTCHECK_CUDA) == ON ]] || can_run_kernels; then
        build_default
    else
        note "no GPU here can run the kernels. To compile them anyway: QUANTCHECK_CUDA=ON scripts/run"
        QUANTCHECK_CUDA=OFF build_default
    fi
}

# run_tests FOLDER [CTEST OPTION...]
run_tests() {
    local folder=$1
    shift
    ctest --test-dir "$folder" --parallel "$cores" --output-on-failure --no-tests=error "$@"
}

# Makes an empty folder the current one. It is removed when the script ends.
enter_scratch_folder() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" || exit 2
}
