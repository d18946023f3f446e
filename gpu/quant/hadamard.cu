// Transformer Engine's Hadamard transform of each 16 rows, as one bf16 tensor-core instruction for 8 columns.
#include "quant/source.cuh"

namespace {
constexpr int HEIGHT = 16, WIDTH = 8;

// The bf16 bits of +-1/4: the weight of input row `from` in output row `to`.
__device__ uint32_t weight_bits(int to, int from) {
    constexpr uint32_t RANDOM_SIGNS = 0xD7E8;
    return 0x3E80 | ((__popc(to & from) ^ RANDOM_SIGNS >> from) & 1) << 15;
}

__device__ uint32_t weight_pair(int to, int from) {
    return weight_bits(to, from) | weight_bits(to, from + 1) << 16;
}

// A warp takes a tile. `quad` and `pair` place a lane in the instruction's fragments.
__global__ void __launch_bounds__(THREADS) hadamard_kernel(const __grid_constant__ Job job, Matrix out) {
    int quad = threadIdx.x % 32 / 4, pair = threadIdx.x % 4 * 2;
    int64_t across = divide_up(job.cols, WIDTH);
    int64_t tile = (static_cast<int64_t>(blockIdx.x) * THREADS + threadIdx.x) / 32;
    int64_t top = tile / across * HEIGHT, left = tile % across * WIDTH;
    auto input = [&](int row) -> uint32_t {
        bool inside = top + row < job.rows && left + quad < job.cols;
        return inside ? __bfloat16_as_ushort(__float2bfloat16_rn(load_element(job.source, top + row, left + quad)))
                      : 0;
    };
    uint32_t upper = input(pair) | input(pair + 1) << 16, lower = input(pair + 8) | input(pair + 9) << 16;
    float sums[4] = {};
    __syncwarp();
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(weight_pair(quad, pair)), "r"(weight_pair(quad + 8, pair)), "r"(weight_pair(quad, pair + 8)),
          "r"(weight_pair(quad + 8, pair + 8)), "r"(upper), "r"(lower));
#pragma unroll
    for (int i = 0; i < 4; i++) {
        int64_t row = top + quad + i / 2 * 8, col = left + pair + i % 2;
        if (row < job.rows && col < job.cols)
            reinterpret_cast<__nv_bfloat16 *>(out.data + row * out.stride)[col] = __float2bfloat16_rn(sums[i]);
    }
}
} // namespace

cudaError_t launch_hadamard(const Job &job, const Matrix &out, cudaStream_t stream) {
    int64_t tiles = divide_up(job.rows, HEIGHT) * divide_up(job.cols, WIDTH);
    if (tiles > 0)
        hadamard_kernel<<<divide_up(tiles, THREADS / 32), THREADS, 0, stream>>>(job, out);
    return cudaGetLastError();
}
