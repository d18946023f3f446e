// M = 1 without tensor cores. A warp takes two rows of B, and its lanes take runs of 16 elements in turn.
#include "gemm/finish.cuh"
#include "gemm/kernels.cuh"

namespace {
constexpr int ROWS = 2;
constexpr int WARP_BYTES = 32 * 16;
constexpr int CHAIN_RUNS = 128 / 16;

__device__ __forceinline__ uint4 load_once(const uint8_t *from) {
    uint4 v;
    asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(from));
    return v;
}

__device__ __forceinline__ void decode_run(uint4 run, float *values) {
    uint32_t words[4] = {run.x, run.y, run.z, run.w};
    decode_codes<16>(words, Type::E4M3, values);
}

template <int WARPS>
__global__ void __launch_bounds__(32 * WARPS) gemv_kernel(const __grid_constant__ Job job, int ahead) {
    const Product &p = job.whole;
    int lane = threadIdx.x % 32;
    int col = (blockIdx.x * WARPS + threadIdx.x / 32) * ROWS;
    const uint8_t *rows[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        rows[r] = p.b.data + min(col + r, p.n - 1) * p.b.stride;
        // L2 is coherent, so this is safe even while the kernel before still writes B.
        if (128 * lane < min(p.k, ahead))
            asm volatile("prefetch.global.L2 [%0];" ::"l"(rows[r] + 128 * lane));
    }
    await_previous_kernel();
    let_next_kernel_start();
    Columns<1> columns(job, p, col + lane % ROWS);
    RowTerms<1> terms;
    terms.load(job, p, lane < ROWS ? 0 : 1, columns.first);

    float total[ROWS] = {};
    float chain[ROWS] = {};
    for (int first = 16 * lane; first < p.k; first += CHAIN_RUNS * WARP_BYTES) {
        uint4 runs[CHAIN_RUNS][ROWS];
#pragma unroll
        for (int i = 0; i < CHAIN_RUNS; i++)
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                runs[i][r] = first + i * WARP_BYTES < p.k ? load_once(rows[r] + first + i * WARP_BYTES) : uint4{};
#pragma unroll
        for (int i = 0; i < CHAIN_RUNS; i++) {
            if (first + i * WARP_BYTES >= p.k)
                break;
            float x[16];
            decode_run(*reinterpret_cast<const uint4 *>(p.a.data + first + i * WARP_BYTES), x);
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                float w[16];
                decode_run(runs[i][r], w);
#pragma unroll
                for (int j = 0; j < 16; j++)
                    chain[r] = __fmaf_rn(x[j], w[j], chain[r]);
            }
        }
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            total[r] = job.promote ? __fadd_rn(total[r], chain[r]) : chain[r];
            chain[r] = job.promote ? 0 : chain[r];
        }
    }
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2)
#pragma unroll
        for (float &sum : total)
            sum = __fadd_rn(sum, __shfl_xor_sync(~0U, sum, distance));
    float own = lane == 0 ? total[0] : total[1];
    if (lane < ROWS)
        finish(job, p, 0, columns, terms, &own);
}
} // namespace

qc_status launch_gemv(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    unsigned warps = plan.variant->size;
    auto kernel = warps == 4 ? gemv_kernel<4> : warps == 8 ? gemv_kernel<8> : gemv_kernel<16>;
    return start(kernel, {dim3(divide_up(job.whole.n, ROWS * warps)), 32 * warps}, target, error, job, 4096);
}
