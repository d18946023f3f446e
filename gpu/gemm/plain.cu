// The kernel for any architecture, type and shape: tiles in shared memory, and fp32 FMAs in rising k.
#include <algorithm>

#include "gemm/finish.cuh"
#include "gemm/kernels.cuh"
#include "gemm/walk.cuh"

namespace {
constexpr int THREADS = 256;
constexpr int TILE_M = 32;
constexpr int TILE_N = SCALE_BLOCK;
constexpr int TILE_K = 16;

struct Shared {
    alignas(16) float a[TILE_K][TILE_M];
    alignas(16) float b[TILE_K][TILE_N];
    Walk<TILE_M, TILE_N> walk;
};

template <int ROWS>
__device__ __forceinline__ void stage(const Job &job, const Factor &factor, const Encoding &encoding, int k,
                                      int first_row, int at, float (*to)[ROWS]) {
    if (threadIdx.x >= 2 * ROWS)
        return;
    int row = threadIdx.x % ROWS;
    int within = threadIdx.x / ROWS * 8;
    float values[8] = {};
    if (first_row + row < factor.rows)
        load_values(factor, encoding, k, first_row + row, at + within, values);
    bool rounds = job.round_inputs && encoding.has_inner_scales();
#pragma unroll
    for (int i = 0; i < 8; i++)
        to[within + i][row] = rounds ? round_to_bf16(values[i]) : values[i];
}

__device__ __forceinline__ float chain_scale(const Job &job, const Product &p, int row, int b_row, int at) {
    if (job.scaling != QC_SCALING_BLOCK128 || row >= p.a.rows)
        return 1;
    int64_t a = job.a.map(p.a.rows, p.k).offset(row, at / SCALE_BLOCK);
    int64_t b = b_row / SCALE_BLOCK * divide_up(p.k, SCALE_BLOCK) + at / SCALE_BLOCK;
    return __fmul_rn(reinterpret_cast<const float *>(p.a.scales)[a],
                     reinterpret_cast<const float *>(p.b.scales)[b]);
}

// A warp has four rows, and a lane four columns of them.
__device__ __forceinline__ void accumulate(const Job &job, Shared &shared, int b_row, float (&total)[4][4]) {
    const Product &p = shared.walk.product;
    int own_row = threadIdx.x / 32 * 4;
    float chain[4][4] = {};
    for (int at = 0; at < p.k; at += TILE_K) {
        __syncthreads();
        stage(job, p.a, job.a, p.k, shared.walk.row, at, shared.a);
        stage(job, p.b, job.b, p.k, b_row, at, shared.b);
        __syncthreads();
        int steps = min(TILE_K, p.k - at);
        for (int step = 0; step < steps; step++)
#pragma unroll
            for (int i = 0; i < 16; i++)
                chain[i / 4][i % 4] = __fmaf_rn(shared.a[step][own_row + i / 4],
                                                shared.b[step][threadIdx.x % 32 * 4 + i % 4], chain[i / 4][i % 4]);
        if (at + TILE_K < p.k && (job.promote == 0 || (at + TILE_K) % job.promote))
            continue;
#pragma unroll
        for (int r = 0; r < 4; r++) {
            float scale = chain_scale(job, p, shared.walk.row + own_row + r, b_row, at);
#pragma unroll
            for (int c = 0; c < 4; c++) {
                total[r][c] = job.promote ? __fmaf_rn(chain[r][c], scale, total[r][c]) : chain[r][c];
                chain[r][c] = 0;
            }
        }
    }
}

template <bool SWIGLU>
__global__ void __launch_bounds__(THREADS) plain_kernel(const __grid_constant__ Job job) {
    __shared__ Shared shared;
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
            Patch<4, 4>(job, p, {row, 1, p.a.rows}, col).finish(job, p, sums);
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
    return start(job.epilogue == QC_EPILOGUE_SWIGLU ? plain_kernel<true> : plain_kernel<false>,
                 {dim3(blocks), THREADS}, target, error, job);
}
