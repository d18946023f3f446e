#include "cublaslt/swiglu.h"

#include "common/overlap.cuh"
#include "gemm/activation.cuh"

constexpr int WARPS = 4; // each takes one block of the output

static __global__ void swiglu_kernel(const float *sums, int64_t blocks, int64_t n, uint8_t *codes, int64_t stride,
                                     float *scales) {
    int64_t block = int64_t{blockIdx.x} * WARPS + threadIdx.x / 32;
    int64_t row = block / (n / SCALE_BLOCK);
    int64_t col = block * SCALE_BLOCK - row * n + threadIdx.x % 32 * 4;
    await_previous_kernel();
    let_next_kernel_start();
    if (block >= blocks)
        return;
    float4 gates = *reinterpret_cast<const float4 *>(sums + 2 * row * n + col);
    float4 ups = *reinterpret_cast<const float4 *>(sums + (2 * row + 1) * n + col);
    const float v[][4] = {
        {swiglu(gates.x, ups.x), swiglu(gates.y, ups.y), swiglu(gates.z, ups.z), swiglu(gates.w, ups.w)}};
    uint32_t packed[1];
    float scale = requantize(v, packed);
    store_codes(codes + row * stride + col, packed[0]);
    if (threadIdx.x % 32 == 0)
        scales[block] = scale;
}

qc_status launch_swiglu(const float *sums, const qc_call *call, cudaStream_t stream, qc_error *error) {
    const qc_tensor *q = call->out_q;
    int64_t blocks = q->rows * (q->cols / SCALE_BLOCK);
    return cuda_status(launch(swiglu_kernel, static_cast<unsigned>(divide_up(blocks, WARPS)), 32 * WARPS, stream,
                              true, sums, blocks, q->cols, static_cast<uint8_t *>(q->data), q->stride,
                              static_cast<float *>(call->out_scale->data)),
                       "launching SwiGLU", error);
}
