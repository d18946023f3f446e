// Delayed scaling: each step casts with the last multiplier and takes its amax in the same pass.
#include <cmath>

#include "quant/variants.cuh"

struct History {
    const float *old_amaxes, *old_multiplier;
    float *amaxes, *multiplier;
    int64_t length;
    bool most_recent, hold_at_zero;
    float target; // the limit, less the margin
};

// One warp. It also clears the step's amax for the next step. The old and the new history may be the same memory.
__global__ void __launch_bounds__(32)
    advance_history_kernel(const __grid_constant__ Job job, History history, uint32_t *step_amax) {
    const Scaling &s = job.scaling;
    uint32_t newest = *step_amax;
    if (newest == 0 && history.hold_at_zero) {
        for (int64_t i = threadIdx.x; i < history.length; i += 32)
            history.amaxes[i] = history.old_amaxes[i];
        if (threadIdx.x == 0)
            *history.multiplier = __uint_as_float(stored_f32(*history.old_multiplier));
        return;
    }
    uint32_t largest = newest;
    for (int64_t base = 0; base < history.length; base += 32) {
        int64_t to = base + threadIdx.x;
        float moved = to + 1 < history.length ? history.old_amaxes[to + 1] : __uint_as_float(newest);
        largest = max(largest, magnitude_bits(moved, s.skip_nan));
        __syncwarp();
        if (to < history.length)
            history.amaxes[to] = to == 0 ? 0 : __uint_as_float(stored_f32(moved));
    }
    largest = __reduce_max_sync(~0U, largest);
    if (threadIdx.x != 0)
        return;
    uint32_t chosen = max(history.most_recent ? newest : largest, s.amax_floor);
    float amax = __uint_as_float(chosen);
    float multiplier = *history.old_multiplier;
    if (chosen > 0 && chosen < INF_BITS)
        multiplier =
            fminf(s.divide_amax ? __fdiv_rn(history.target, amax) : history.target * __frcp_rn(amax), FLT_MAX);
    *history.multiplier = __uint_as_float(stored_f32(multiplier));
    *step_amax = 0;
}

cudaError_t launch_delayed(const Job &job, const qc_call *call, uint32_t *amax, cudaStream_t stream) {
    const qc_recipe *recipe = call->recipe;
    History history = {static_cast<const float *>(call->in_history->data),
                       static_cast<const float *>(call->in_multiplier->data),
                       static_cast<float *>(call->out_history->data),
                       static_cast<float *>(call->out_multiplier->data),
                       recipe->history,
                       recipe->most_recent != 0,
                       recipe->hold_at_zero != 0,
                       std::ldexp(job.scaling.limit, -recipe->margin)};
    int64_t step_rows = job.rows / recipe->steps;
    cudaError_t status = cudaMemsetAsync(amax, 0, sizeof *amax, stream);
    for (int64_t step = 0; step < recipe->steps && status == cudaSuccess; step++) {
        status = launch_uniform(
            job, {UniformScale::MULTIPLIER, history.old_multiplier, step * step_rows, step_rows, step, amax},
            stream);
        if (status != cudaSuccess)
            break;
        advance_history_kernel<<<1, 32, 0, stream>>>(job, history, amax);
        status = cudaGetLastError();
        history.old_amaxes = history.amaxes;
        history.old_multiplier = history.multiplier;
    }
    return status;
}
