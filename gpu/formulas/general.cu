// Any formula on any shape, stride and block, an element at a time. The passes go through the workspace: each row's
// inverse RMS, each block's extremes, its scale, and then the codes.
#include "formulas/arithmetic.cuh"
#include "quant/patches.cuh"
#include "quant/sink.cuh"
#include "quant/source.cuh"

namespace {
struct Workspace {
    uint2 *ranks; // of each block's highest value, and of its lowest one negated
    BlockScale *blocks;
    float *inverse_rms;
};

__host__ __device__ int64_t block_count(const FormulaJob &job) {
    return job.given_scale ? 0 : job.base.first.height.count * job.base.first.width.count;
}

__device__ int64_t block_at(const Quantized &out, int64_t row, int64_t col) {
    return out.height.block_of(row) * out.width.count + out.width.block_of(col);
}

__device__ void store_element(const Matrix &matrix, Type type, int64_t row, int64_t col, float value) {
    uint8_t *line = matrix.data + row * matrix.stride;
    if (type == Type::F32)
        reinterpret_cast<float *>(line)[col] = value;
    else if (type == Type::BF16)
        reinterpret_cast<__nv_bfloat16 *>(line)[col] = __float2bfloat16_rn(value);
    else
        reinterpret_cast<__half *>(line)[col] = __float2half_rn(value);
}

// The new residual may lie over the old, so the passes after the first read only the new one.
__device__ float value_at(const FormulaJob &job, const Workspace &space, int64_t row, int64_t col) {
    const Source &source = job.base.source;
    Type type = source.type;
    Activation activation = job.formula.steps.activation;
    float x =
        load_element(activation == Activation::NORM_OF_SUM ? Source{job.new_residual, type} : source, row, col);
    if (is_norm(activation)) {
        x = rounded_to(activation == Activation::NORM_ROUNDED ? type : Type::F32, x * space.inverse_rms[row]);
        return rounded_to(type, x * load_element(job.weight, 0, col));
    }
    if (!is_silu(activation))
        return x;
    float up = load_element(source, row, job.base.cols + col);
    type = activation == Activation::SILU_F32 ? Type::F32 : activation == Activation::SILU_BF16 ? Type::BF16 : type;
    return rounded_to(type, rounded_to(type, plain_silu(activation, x)) *
                                (activation == Activation::SILU_TRITON ? up + 0 : up));
}

// A warp takes a row.
__global__ void __launch_bounds__(THREADS)
    row_sums_kernel(const __grid_constant__ FormulaJob job, Workspace space) {
    const Source &source = job.base.source;
    int64_t row = (static_cast<int64_t>(blockIdx.x) * THREADS + threadIdx.x) / 32;
    if (row >= job.base.rows || !job.takes_row(row))
        return;
    float sum = 0;
    for (int64_t col = threadIdx.x % 32; col < job.base.cols; col += 32) {
        float x = load_element(source, row, col);
        if (job.formula.steps.activation == Activation::NORM_OF_SUM) {
            x = rounded_to(source.type, x + load_element({job.residual, source.type}, row, col));
            store_element(job.new_residual, source.type, row, col, x);
        }
        sum = __fmaf_rn(x, x, sum);
    }
    sum = sum_over_warp(sum);
    if (threadIdx.x % 32 == 0)
        space.inverse_rms[row] = inverse_rms(sum, job.base.cols);
}

template <class Visit>
__device__ void each_value(const FormulaJob &job, const Workspace &space, const Patches &patches, Visit visit) {
    Share share(patches, blockIdx.x, 1);
    int room = share.room(job.base, patches, job.base.rows);
    for (int64_t row = share.row; row < share.row + room; row += share.row_step)
        if (job.takes_row(row))
            visit(row, share.col, value_at(job, space, row, share.col));
}

__global__ void __launch_bounds__(THREADS)
    extremes_kernel(const __grid_constant__ FormulaJob job, Workspace space, Patches patches) {
    each_value(job, space, patches, [&](int64_t row, int64_t col, float value) {
        int64_t block = block_at(job.base.first, row, col);
        uint32_t peers = __match_any_sync(__activemask(), block);
        uint2 ranks = {__reduce_max_sync(peers, rank_of(value)), __reduce_max_sync(peers, rank_of(-value))};
        if (threadIdx.x % 32 + 1 != __ffs(peers))
            return;
        uint2 so_far = __ldcg(space.ranks + block); // most lose, and a read is cheaper than an atomic
        if (ranks.x > so_far.x)
            atomicMax(&space.ranks[block].x, ranks.x);
        if (ranks.y > so_far.y)
            atomicMax(&space.ranks[block].y, ranks.y);
    });
}

__global__ void __launch_bounds__(THREADS) scales_kernel(const __grid_constant__ FormulaJob job, Workspace space) {
    const Quantized &out = job.base.first;
    zero_padding(out);
    int64_t index = static_cast<int64_t>(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= block_count(job))
        return;
    float highest = value_of_rank(space.ranks[index].x), lowest = -value_of_rank(space.ranks[index].y);
    bool has_zero_point = job.formula.steps.order == Order::ZERO_POINT;
    BlockScale block = has_zero_point ? scale_from_extremes(highest, lowest)
                                      : scale_from_amax(job.formula.steps, job, fmaxf(fmaxf(highest, -lowest), 0));
    space.blocks[index] = block;
    int64_t down = index / out.width.count, across = index % out.width.count;
    store_scale<Family::F32>(out, out.columnwise ? out.map.offset(across, down) : out.map.offset(down, across),
                             stored_f32(block.scale));
    if (has_zero_point)
        job.zero_points[index] = block.zero_point;
}

__global__ void __launch_bounds__(THREADS)
    codes_kernel(const __grid_constant__ FormulaJob job, Workspace space, Patches patches) {
    const Quantized &out = job.base.first;
    BlockScale given = job.given_scale ? with_factor(job.formula.steps.order, *job.given_scale) : BlockScale{};
    each_value(job, space, patches, [&](int64_t row, int64_t col, float value) {
        BlockScale block = job.given_scale ? given : space.blocks[block_at(out, row, col)];
        out.codes.data[row * out.codes.stride + col] =
            plain_code(job.formula.steps.order, job.formula.steps.codes, block, value);
    });
}
} // namespace

size_t general_formula_bytes(const FormulaJob &job) {
    return block_count(job) * (sizeof(uint2) + sizeof(BlockScale)) +
           (is_norm(job.formula.steps.activation) ? job.base.rows * sizeof(float) : 0);
}

cudaError_t launch_general_formula(const FormulaJob &job, void *workspace, cudaStream_t stream) {
    int64_t blocks = block_count(job);
    Workspace space = {static_cast<uint2 *>(workspace)};
    space.blocks = reinterpret_cast<BlockScale *>(space.ranks + blocks);
    space.inverse_rms = reinterpret_cast<float *>(space.blocks + blocks);
    Patches patches = lay_patches(job.base.rows, job.base.cols, 5, 8, DEPTH);
    bool has_elements = patches.grid.count > 0;
    if (has_elements && is_norm(job.formula.steps.activation))
        row_sums_kernel<<<divide_up(job.base.rows, THREADS / 32), THREADS, 0, stream>>>(job, space);
    if (blocks > 0) {
        cudaError_t cleared = cudaMemsetAsync(space.ranks, 0, blocks * sizeof *space.ranks, stream);
        if (cleared != cudaSuccess)
            return cleared;
        if (has_elements)
            extremes_kernel<<<patches.grid.count, THREADS, 0, stream>>>(job, space, patches);
        scales_kernel<<<divide_up(blocks, THREADS), THREADS, 0, stream>>>(job, space);
    }
    if (has_elements)
        codes_kernel<<<patches.grid.count, THREADS, 0, stream>>>(job, space, patches);
    return cudaGetLastError();
}
