// The op dot, which probes the accumulator: 16 pairs of rows go through wgmma, and the diagonal comes out.
#include "gemm/elements.cuh"
#include "gemm/feed.cuh"
#include "gemm/kernels.cuh"
#include "gemm/wgmma.cuh"

namespace {
constexpr int THREADS = 128;
constexpr int PAIRS = 16;
constexpr int CHUNKS = STAGE_K_BYTES / 16;

template <Kind KIND>
__device__ __forceinline__ void multiply_pairs(const Job &job) {
    __shared__ __align__(1024) uint4 left[64][CHUNKS];
    __shared__ __align__(1024) uint4 right[PAIRS][CHUNKS];
    const Product &p = job.whole;
    int row = threadIdx.x / CHUNKS;
    int chunk = threadIdx.x % CHUNKS;
    int first = blockIdx.x * PAIRS;
    for (int r = row; r < 64; r += PAIRS)
        left[r][chunk] = {};
    await_previous_kernel();

    // The pair whose product is this thread's sum i, or -1.
    auto pair_of = [&](int i) {
        int r = threadIdx.x / 4 + i / 2 % 2 * 8;
        int c = i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
        return threadIdx.x < 32 && r == c && first + r < p.n ? first + r : -1;
    };
    float sums[PAIRS / 2];
#pragma unroll
    for (int i = 0; i < PAIRS / 2; i++)
        sums[i] = pair_of(i) < 0 ? 0 : job.starts[pair_of(i)];
    for (int stage = 0; stage < stage_count(job, p); stage++) {
        __syncthreads();
        int from = min(first + row, p.n - 1);
        left[row][chunk ^ row % 8] = load_chunk(p.a, job.a, p.k, from, stage * CHUNKS + chunk);
        right[row][chunk ^ row % 8] = load_chunk(p.b, job.b, p.k, from, stage * CHUNKS + chunk);
        fence_async_proxy();
        __syncthreads();
        pin(sums);
        multiply_stage<KIND>(sums, tile_handle(shared_address(left)), tile_handle(shared_address(right)), false);
        await_stages<0>();
        pin(sums);
    }
#pragma unroll
    for (int i = 0; i < PAIRS / 2; i++)
        if (pair_of(i) >= 0)
            reinterpret_cast<float *>(p.d)[pair_of(i)] = isnan(sums[i]) ? __uint_as_float(0x7FFFFFFF) : sums[i];
}

template <Kind KIND>
__global__ void __launch_bounds__(THREADS) dot_kernel(const __grid_constant__ Job job) {
    if (HAS_WGMMA)
        multiply_pairs<KIND>(job);
}
} // namespace

qc_status launch_dot(const Job &job, const Target &target, qc_error *error) {
    void (*const by_kind[])(Job) = {dot_kernel<Kind::E4M3_E4M3>, dot_kernel<Kind::E4M3_E5M2>,
                                    dot_kernel<Kind::E5M2_E4M3>, dot_kernel<Kind::E5M2_E5M2>,
                                    dot_kernel<Kind::BF16>,      dot_kernel<Kind::F16>};
    return start(by_kind[static_cast<int>(kind_of(job.a, job.b))], {dim3(divide_up(job.whole.n, PAIRS)), THREADS},
                 target, error, job);
}
