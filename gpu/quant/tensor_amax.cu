#include "quant/variants.cuh"

constexpr int TEAMS = 2; // the patches that a thread block reads at a time
constexpr int AMAX_THREADS = TEAMS * THREADS;

// Runs backwards, so that the pass that follows starts on what is still in L2.
template <class Unit, bool WHOLE>
__global__ void __launch_bounds__(AMAX_THREADS)
    tensor_amax_kernel(const __grid_constant__ Job job, Patches patches, uint32_t *parts) {
    await_operands(job);
    uint32_t amax = 0;
    for (uint32_t done = blockIdx.x * TEAMS + threadIdx.x / THREADS; done < patches.grid.count;
         done += AMAX_PARTS * TEAMS) {
        Share share(patches, patches.grid.count - 1 - done);
        Unit units[DEPTH];
        load_units<WHOLE>(job, share.row, share.row_step, share.room(job, patches, job.rows), share.col, units);
#pragma unroll
        for (const Unit &unit : units)
            amax = max(amax, unit.amax(job.source, job.scaling.skip_nan));
    }
    amax = max_over_block<AMAX_THREADS>(amax);
    if (threadIdx.x == 0)
        parts[blockIdx.x] = amax;
}

template <class Unit>
static auto kernel_for(bool whole) {
    return whole ? tensor_amax_kernel<Unit, true> : tensor_amax_kernel<Unit, false>;
}

static cudaError_t launch_tensor_amax(const Job &job, uint32_t *parts, cudaStream_t stream) {
    Patches patches = lay_patches(job.rows, divide_up(job.cols, UNIT), 3, 8, DEPTH);
    bool whole = job.cols % UNIT == 0 && job.source.matrix.vectorised;
    Type type = job.source.type;
    auto kernel = type == Type::BF16  ? kernel_for<Bf16Unit>(whole)
                  : type == Type::F16 ? kernel_for<F16Unit>(whole)
                  : type == Type::F32 ? kernel_for<F32Unit>(whole)
                                      : tensor_amax_kernel<ScaledUnit, false>;
    // An early start saves less than a long pass loses by it.
    bool is_short = job.rows * job.cols <= 1 << 26;
    return launch(kernel, AMAX_PARTS, AMAX_THREADS, stream, is_short, job, patches, parts);
}

qc_status take_tensor_amax(Job *job, void *workspace, cudaStream_t stream, qc_error *error) {
    auto *parts = static_cast<uint32_t *>(workspace);
    RETURN_UNLESS_OK(cuda_status(launch_tensor_amax(*job, parts, stream), "amax", error));
    job->scaling.amax_parts = parts;
    job->follows_amax = true;
    return QC_OK;
}
