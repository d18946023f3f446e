// The pass before a kernel that cannot read a factor as it lies.
#include <algorithm>

#include "gemm/elements.cuh"
#include "gemm/kernels.cuh"

namespace {
constexpr int THREADS = 256;

// A warp takes 32 neighbouring chunks of a row at a time.
__global__ void __launch_bounds__(THREADS)
    repack_kernel(Factor from, Encoding encoding, int k, uint8_t *to, int64_t to_stride) {
    await_previous_kernel();
    let_next_kernel_start();
    int chunks = static_cast<int>(to_stride / 16);
    for (int row = (blockIdx.x * THREADS + threadIdx.x) / 32; row < from.rows; row += gridDim.x * (THREADS / 32))
        for (int chunk = blockIdx.y * 32 + threadIdx.x % 32; chunk < chunks; chunk += gridDim.y * 32)
            reinterpret_cast<uint4 *>(to + row * to_stride)[chunk] = load_chunk(from, encoding, k, row, chunk);
}
} // namespace

qc_status launch_repack(const Factor &from, const Encoding &encoding, int k, uint8_t *to, int64_t to_stride,
                        const Target &target, qc_error *error) {
    dim3 blocks(std::min<int64_t>(divide_up(from.rows, THREADS / 32), 1 << 20),
                std::min<int64_t>(divide_up(to_stride, 4 * 32 * 16), 1024));
    return start(repack_kernel, {blocks, THREADS}, target, error, from, encoding, k, to, to_stride);
}
