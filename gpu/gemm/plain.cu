// The kernel for any architecture, type and shape: tiles in shared memory, and fp32 FMAs in rising k.
#include <algorithm>

#include "gemm/finish.cuh"
#include "gemm/kernels.cuh"
#include "gemm/walk.cuh"
#include "gemm/weights.cuh"

namespace {
constexpr int THREADS = 256;
constexpr int TILE_M = 32;
constexpr int TILE_N = SCALE_BLOCK;
constexpr int TILE_K = 16;

// EXTENDED adds all that is_extended names, weights that are widened, and experts.
template <bool EXTENDED>
struct Shared {
    alignas(16) float a[TILE_K][TILE_M];
    alignas(16) float b[TILE_K][TILE_N];
    Walk<TILE_M, TILE_N, EXTENDED> walk;
};

template <bool EXTENDED, int ROWS>
__device__ __forceinline__ void stage(const Job &job, const Factor &factor, const Encoding &encoding, int k,
                                      int first_row, int at, float (*to)[ROWS]) {
    if (threadIdx.x >= 2 * ROWS)
        return;
    int row = threadIdx.x % ROWS;
    int within = threadIdx.x / ROWS * 8;
    float values[8] = {};
    bool widens = EXTENDED && job.widens_b && encoding.has_inner_scales;
    if (first_row + row < factor.rows && widens)
        load_weights(factor, encoding, k, first_row + row, at + within, values);
    else if (first_row + row < factor.rows)
        load_values(factor, encoding, k, first_row + row, at + within, values);
    bool rounds = job.round_inputs && encoding.has_inner_scales;
    bool to_f16 = widens && encoding.multiplied == Type::F16;
#pragma unroll
    for (int i = 0; i < 8; i++)
        to[within + i][row] = !rounds  ? values[i]
                              : to_f16 ? __half2float(__float2half_rn(values[i]))
                                       : round_to_bf16(values[i]);
}

__device__ __forceinline__ float block_scale(const Job &job, const Factor &factor, const Encoding &encoding,
                                             int row, int at) {
    if (!job.scales_chains || row >= factor.rows)
        return 1;
    int64_t offset = encoding.map(factor.rows, job.whole.k).offset(row >> encoding.height_shift, at / SCALE_BLOCK);
    return reinterpret_cast<const float *>(factor.scales)[offset];
}

// A warp has four rows, and a lane four columns of them.
template <bool EXTENDED>
__device__ __forceinline__ void accumulate(const Job &job, Shared<EXTENDED> &shared, int b_row,
                                           float (&total)[4][4]) {
    const Product &p = shared.walk.product;
    int own_row = threadIdx.x / 32 * 4;
    float chain[4][4] = {};
    for (int at = 0; at < p.k; at += TILE_K) {
        __syncthreads();
        stage<EXTENDED>(job, p.a, job.a, p.k, shared.walk.row, at, shared.a);
        stage<EXTENDED>(job, p.b, job.b, p.k, b_row, at, shared.b);
        __syncthreads();
        int steps = min(TILE_K, p.k - at);
        for (int step = 0; step < steps; step++)
#pragma unroll
            for (int i = 0; i < 16; i++)
                chain[i / 4][i % 4] = __fmaf_rn(shared.a[step][own_row + i / 4],
                                                shared.b[step][threadIdx.x % 32 * 4 + i % 4], chain[i / 4][i % 4]);
        if (EXTENDED && job.is_integer) { // so short a chain is exact
            for_patch<4, 4>([&](int r, int c) {
                total[r][c] = __uint_as_float(__float_as_uint(total[r][c]) + __float2int_rn(chain[r][c]));
                chain[r][c] = 0;
            });
            continue;
        }
        if (at + TILE_K < p.k && (job.promote == 0 || (at + TILE_K) % job.promote))
            continue;
        float scale_b[EXTENDED ? 4 : 1];
#pragma unroll
        for (int c = 0; c < (EXTENDED ? 4 : 1); c++)
            scale_b[c] = block_scale(job, p.b, job.b, b_row + threadIdx.x % 32 * 4 + c, at);
#pragma unroll
        for (int r = 0; r < 4; r++) {
            float scale_a = block_scale(job, p.a, job.a, shared.walk.row + own_row + r, at);
#pragma unroll
            for (int c = 0; c < 4; c++) {
                float scale = __fmul_rn(scale_a, scale_b[EXTENDED ? c : 0]);
                total[r][c] = job.promote ? __fmaf_rn(chain[r][c], scale, total[r][c]) : chain[r][c];
                chain[r][c] = 0;
            }
        }
    }
}

template <bool SWIGLU, bool EXTENDED>
__global__ void __launch_bounds__(THREADS) plain_kernel(const __grid_constant__ Job job) {
    __shared__ Shared<EXTENDED> shared;
    auto &walk = shared.walk;
    const Product &p = walk.product;
    await_previous_kernel();
    if (threadIdx.x == 0)
        walk.begin(job);
    for (int64_t tile = blockIdx.x;; tile += gridDim.x) {
        __syncthreads();
        if (threadIdx.x == 0)
            walk.seek(job, tile);
        __syncthreads();
        if (!walk.found)
            break;
        int row = walk.row + threadIdx.x / 32 * 4;
        int col = walk.col + threadIdx.x % 32 * 4;
        float sums[4][4] = {};
        accumulate(job, shared, walk.col, sums);
        if constexpr (SWIGLU) {
            float ups[4][4] = {};
            accumulate(job, shared, p.n + walk.col, ups);
            finish_swiglu(job, {row, 1, p.a.rows}, col, sums, ups);
        } else {
            Patch<4, 4, EXTENDED>(job, p, {row, 1, p.a.rows}, col).finish(job, p, sums);
        }
    }
    if (job.grouped && blockIdx.x == 0 && threadIdx.x == 0)
        *job.status = walk.status(job);
}
} // namespace

qc_status launch_plain(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    int64_t blocks = target.sms * (plan.sm_margin ? 1 : 4);
    if (!job.grouped)
        blocks = std::min(blocks, divide_up(job.whole.a.rows, TILE_M) * divide_up(job.whole.n, TILE_N));
    bool extended = is_extended(job) || job.widens_b || job.experts.count;
    auto kernel = job.epilogue == QC_EPILOGUE_SWIGLU
                      ? (extended ? plain_kernel<true, true> : plain_kernel<true, false>)
                      : (extended ? plain_kernel<false, true> : plain_kernel<false, false>);
    return start(kernel, {dim3(blocks), THREADS}, target, error, job);
}
