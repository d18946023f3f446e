// Blocks of any shape, in three passes through a workspace: amaxes, then factors, then elements.
#include "quant/sink.cuh"
#include "quant/source.cuh"

namespace {
// A unit of any source, read one element at a time.
struct LooseUnit {
    int64_t row, col;
    int live;

    __device__ LooseUnit(const Job &job, int64_t index) {
        int64_t per_row = divide_up(job.cols, UNIT);
        row = index / per_row;
        col = index % per_row * UNIT;
        live = row < job.rows ? static_cast<int>(min(job.cols - col, static_cast<int64_t>(UNIT))) : 0;
    }
    __device__ void widen(const Source &source, float *v) const {
#pragma unroll
        for (int i = 0; i < UNIT; i++)
            v[i] = i < live ? load_element(source, row, col + i) : 0;
    }
    __device__ int64_t block_at(const Quantized &out, int i) const {
        return out.height.block_of(row) * out.width.count + out.width.block_of(col + min(i, live - 1));
    }
};

__device__ int64_t thread_index() {
    return static_cast<int64_t>(blockIdx.x) * THREADS + threadIdx.x;
}

uint32_t blocks_for(int64_t threads) {
    return static_cast<uint32_t>(max(divide_up(threads, THREADS), 1L));
}
} // namespace

__global__ void __launch_bounds__(THREADS) block_amax_kernel(const __grid_constant__ Job job, uint32_t *amaxes) {
    LooseUnit unit(job, thread_index());
    uint32_t amax = 0;
    for (int i = 0; i < unit.live; i++) {
        amax = max(amax, magnitude_bits(load_element(job.source, unit.row, unit.col + i), job.scaling.skip_nan));
        int64_t block = unit.block_at(job.first, i);
        if (i + 1 == unit.live || unit.block_at(job.first, i + 1) != block) {
            if (amax > __ldcg(amaxes + block)) // most threads lose, and a read is cheaper than an atomic
                atomicMax(amaxes + block, amax);
            amax = 0;
        }
    }
}

// Replaces each amax by its block's factor.
__global__ void __launch_bounds__(THREADS) block_scale_kernel(const __grid_constant__ Job job, uint32_t *amaxes) {
    const Quantized &out = job.first;
    GlobalScale global = load_global_scale(job.scaling);
    bool given = job.scaling.method == QC_METHOD_GIVEN;
    int64_t block = thread_index();
    if (!given)
        zero_padding(out);
    if (block >= out.height.count * out.width.count)
        return;

    int64_t r = out.columnwise ? block % out.width.count : block / out.width.count;
    int64_t c = out.columnwise ? block / out.width.count : block % out.width.count;
    Scale scale = given ? scale_of_divisor<true>(job.scaling,
                                                 reinterpret_cast<const float *>(out.scales)[out.map.offset(r, c)])
                        : scale_of_amax<Family::ANY, true>(job.scaling, global, amaxes[block]);
    amaxes[block] = __float_as_uint(scale.factor);
    int64_t copies = !out.repeated ? 1 : out.columnwise ? out.width.size : out.height.size;
    for (int64_t line = r * copies; !given && line < min((r + 1) * copies, out.map.rows); line++)
        store_scale(out, out.map.offset(line, c), scale.stored);
}

__global__ void __launch_bounds__(THREADS)
    block_elements_kernel(const __grid_constant__ Job job, const float *factors) {
    LooseUnit unit(job, thread_index());
    if (unit.live > 0)
        emit_unit<Encoder::ANY>(job, job.first.codes, unit.row, unit.col, unit,
                                [&](int i) { return factors[unit.block_at(job.first, i)]; });
}

cudaError_t launch_any_blocks(const Job &job, uint32_t *workspace, cudaStream_t stream) {
    int64_t blocks = job.first.height.count * job.first.width.count;
    int64_t units = job.rows * divide_up(job.cols, UNIT);
    if (job.scaling.method != QC_METHOD_GIVEN) {
        cudaError_t cleared = cudaMemsetAsync(workspace, 0, blocks * sizeof *workspace, stream);
        if (cleared != cudaSuccess)
            return cleared;
        if (units > 0)
            block_amax_kernel<<<blocks_for(units), THREADS, 0, stream>>>(job, workspace);
    }
    block_scale_kernel<<<blocks_for(blocks), THREADS, 0, stream>>>(job, workspace);
    if (units > 0)
        block_elements_kernel<<<blocks_for(units), THREADS, 0, stream>>>(job, reinterpret_cast<float *>(workspace));
    return cudaGetLastError();
}

// The `scale` op: every input is an amax.
__global__ void __launch_bounds__(THREADS) scales_alone_kernel(const __grid_constant__ Job job) {
    GlobalScale global = load_global_scale(job.scaling);
    int64_t index = thread_index();
    if (index >= job.rows * job.cols)
        return;
    uint32_t amax = magnitude_bits(load_element(job.source, 0, index), job.scaling.skip_nan);
    store_scale(job.first, index, scale_of_amax<Family::ANY, true>(job.scaling, global, amax).stored);
}

cudaError_t launch_scales_alone(const Job &job, cudaStream_t stream) {
    scales_alone_kernel<<<blocks_for(job.rows * job.cols), THREADS, 0, stream>>>(job);
    return cudaGetLastError();
}
