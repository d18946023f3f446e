// Passes over a factor, before a kernel that cannot read it as it lies, or that needs the sums of its rows.
#include <algorithm>

#include "gemm/kernels.cuh"
#include "gemm/weights.cuh"

namespace {
constexpr int THREADS = 256;

// A warp takes 32 neighbouring chunks of a row at a time.
template <bool WIDENS>
__global__ void __launch_bounds__(THREADS, 6)
    repack_kernel(Factor from, Encoding encoding, int k, uint8_t *to, int64_t to_stride) {
    await_previous_kernel();
    let_next_kernel_start();
    int chunks = static_cast<int>(to_stride / 16);
    for (int row = (blockIdx.x * THREADS + threadIdx.x) / 32; row < from.rows; row += gridDim.x * (THREADS / 32))
        for (int chunk = blockIdx.y * 32 + threadIdx.x % 32; chunk < chunks; chunk += gridDim.y * 32)
            reinterpret_cast<uint4 *>(to + row * to_stride)[chunk] =
                WIDENS ? load_weight_chunk(from, encoding, k, row, chunk)
                       : load_chunk(from, encoding, k, row, chunk);
}

// A warp takes a row.
__global__ void __launch_bounds__(THREADS) row_sums_kernel(Factor factor, int k, int32_t *sums) {
    await_previous_kernel();
    let_next_kernel_start();
    int row = blockIdx.x * (THREADS / 32) + threadIdx.x / 32;
    if (row >= factor.rows)
        return;
    int sum = 0;
    for (int at = threadIdx.x % 32 * 16; at < k; at += 32 * 16) {
        uint32_t words[4];
        load_bytes<4>(factor.data + row * factor.stride + at, k - at, words);
#pragma unroll
        for (uint32_t word : words)
            sum = __dp4a(static_cast<int>(word), 0x01010101, sum);
    }
    sum = __reduce_add_sync(~0U, sum);
    if (threadIdx.x % 32 == 0)
        sums[row] = sum;
}
} // namespace

qc_status launch_repack(const Factor &from, const Encoding &encoding, int k, bool widens, uint8_t *to,
                        int64_t to_stride, const Target &target, qc_error *error) {
    dim3 blocks(std::min<int64_t>(divide_up(from.rows, THREADS / 32), 1 << 20),
                std::min<int64_t>(divide_up(to_stride, 4 * 32 * 16), 1024));
    return start(widens ? repack_kernel<true> : repack_kernel<false>, {blocks, THREADS}, target, error, from,
                 encoding, k, to, to_stride);
}

qc_status launch_row_sums(const Factor &factor, int k, int32_t *sums, const Target &target, qc_error *error) {
    return start(row_sums_kernel, {dim3(divide_up(factor.rows, THREADS / 32)), THREADS}, target, error, factor, k,
                 sums);
}
