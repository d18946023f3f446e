// M = 1 without tensor cores. A warp takes two rows of B, and its lanes take runs of 16 elements in turn.
#include "gemm/feed.cuh"
#include "gemm/finish.cuh"
#include "gemm/kernels.cuh"

namespace {
constexpr int ROWS = 2;
constexpr int DEPTH = 2; // runs in flight for each lane; more would cost registers, and so warps
constexpr int WARP_BYTES = 32 * 16;
constexpr int CHAIN_RUNS = 128 / 16;

__device__ __forceinline__ uint4 load_once(const uint8_t *from) {
    uint4 v;
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(from), "l"(cache_policy(true)));
    return v;
}

// Split within the PTX, the upper half needs no shift.
__device__ __forceinline__ void decode_word(uint32_t word, float *values) {
    uint32_t low, high;
    asm("{ .reg .b16 l, h; mov.b32 {l, h}, %2; cvt.rn.f16x2.e4m3x2 %0, l; cvt.rn.f16x2.e4m3x2 %1, h; }"
        : "=r"(low), "=r"(high)
        : "r"(word));
    widen_f16x2(low, values);
    widen_f16x2(high, values + 2);
}

// A lane's 16 elements of A, and of each row of B. Past the end they are zeros, which change no sum.
struct Run {
    uint4 a, b[ROWS];

    __device__ __forceinline__ void load(const Product &p, const uint8_t *const (&rows)[ROWS], int at) {
        a = at < p.k ? *reinterpret_cast<const uint4 *>(p.a.data + at) : uint4{};
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            b[r] = at < p.k ? load_once(rows[r] + at) : uint4{};
    }

    __device__ __forceinline__ void add_to(float (&chain)[ROWS]) const {
#pragma unroll
        for (int word = 0; word < 4; word++) {
            float x[4];
            decode_word((&a.x)[word], x);
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                float w[4];
                decode_word((&b[r].x)[word], w);
#pragma unroll
                for (int i = 0; i < 4; i++)
                    chain[r] = __fmaf_rn(x[i], w[i], chain[r]);
            }
        }
    }
};

__global__ void __launch_bounds__(512, 2) gemv_kernel(const __grid_constant__ Job job) {
    const Product &p = job.whole;
    int lane = threadIdx.x % 32;
    int col = (blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32) * ROWS;
    const uint8_t *rows[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        rows[r] = p.b.data + min(col + r, p.n - 1) * p.b.stride;
        // L2 is coherent, so this is safe even while the kernel before still writes B.
        if (128 * lane < min(p.k, WARP_BYTES))
            asm volatile("prefetch.global.L2 [%0];" ::"l"(rows[r] + 128 * lane));
    }
    await_previous_kernel();
    let_next_kernel_start();

    Run runs[DEPTH];
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        runs[i].load(p, rows, 16 * lane + i * WARP_BYTES);
    Patch<1, 1> patch(job, p, {lane / ROWS, 1, 1}, col + lane % ROWS);
    float total[ROWS] = {};
    float chain[ROWS] = {};
#pragma unroll 1
    for (int first = 0; first < p.k; first += DEPTH * WARP_BYTES) {
#pragma unroll
        for (int i = 0; i < DEPTH; i++) {
            runs[i].add_to(chain);
            runs[i].load(p, rows, first + 16 * lane + (DEPTH + i) * WARP_BYTES);
        }
        if (job.promote && (first + DEPTH * WARP_BYTES) % (CHAIN_RUNS * WARP_BYTES) == 0) {
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                total[r] = __fadd_rn(total[r], chain[r]);
                chain[r] = 0;
            }
        }
    }
    float own[1][1] = {};
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        float sum = __fadd_rn(total[r], chain[r]);
#pragma unroll
        for (int distance = 1; distance < 32; distance *= 2)
            sum = __fadd_rn(sum, __shfl_xor_sync(~0U, sum, distance));
        own[0][0] = lane == r ? sum : own[0][0];
    }
    patch.finish(job, p, own);
}
} // namespace

qc_status launch_gemv(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    unsigned warps = plan.variant->size;
    return start(gemv_kernel, {dim3(divide_up(job.whole.n, ROWS * warps)), 32 * warps}, target, error, job);
}
