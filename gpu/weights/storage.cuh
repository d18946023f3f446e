// Where the parts of a quantized weight lie, and reading and writing them one value at a time.
#pragma once

#include <cuda_bf16.h>

#include "quant/job.cuh"

enum class Packing {
    NONE,
    COMPRESSED_TENSORS,
    GPTQ,
    AWQ
};

// One value for each block of a weight. A part that the call lacks has no data and the type UNKNOWN.
struct Part {
    uint8_t *data;
    int64_t stride;
    Type type;
};

// Row n and column k are the weight's own, however it is stored. Its blocks are 1 x `width`.
struct Weight {
    int64_t rows, cols, width, groups;
    Packing packing;
    Type element;
    Part values, codes, zero_points, scales, global_scales;
    ScaleMap map;
    bool global_per_row;
};

// Checks every operand of a call of quantize or dequantize, and takes their types as it finds them.
qc_status plan_weight(const qc_call *call, bool decoding, Weight *weight, qc_error *error);

constexpr int NIBBLES = 8; // in a word

template <class T>
__device__ __forceinline__ T &cell(const Part &part, int64_t row, int64_t col) {
    return reinterpret_cast<T *>(part.data + row * part.stride)[col];
}

__device__ __forceinline__ float load_float(const Part &part, int64_t row, int64_t col) {
    switch (part.type) {
    case Type::F32:
        return cell<float>(part, row, col);
    case Type::BF16:
        return __bfloat162float(cell<__nv_bfloat16>(part, row, col));
    case Type::F16:
        return __half2float(cell<__half>(part, row, col));
    default:
        return decode_e4m3(cell<uint8_t>(part, row, col));
    }
}

__device__ __forceinline__ void store_float(const Part &part, int64_t row, int64_t col, float value) {
    if (part.type == Type::F32)
        cell<uint32_t>(part, row, col) = stored_f32(value);
    else if (part.type == Type::BF16)
        cell<__nv_bfloat16>(part, row, col) = __float2bfloat16_rn(value);
    else if (part.type == Type::F16)
        cell<__half>(part, row, col) = __float2half_rn(value);
    else
        cell<uint8_t>(part, row, col) = encode_any(value, Type::E4M3, QC_ROUND_NEAREST_EVEN, true, 0);
}

__device__ __forceinline__ float rounded_to(Type type, float value) {
    return type == Type::BF16  ? __bfloat162float(__float2bfloat16_rn(value))
           : type == Type::F16 ? __half2float(__float2half_rn(value))
                               : value;
}

__device__ __forceinline__ int64_t scale_index(const Weight &w, int64_t n, int64_t group) {
    bool by_groups = w.packing == Packing::GPTQ || w.packing == Packing::AWQ;
    return by_groups ? group * w.rows + n : w.map.offset(n, group);
}

// These kernels stride over their work, so that any size fits one grid.
inline uint32_t grid_for(int64_t threads) {
    return static_cast<uint32_t>(min(max(divide_up(threads, THREADS), 1L), 1L << 20));
}

__device__ __forceinline__ int64_t first_thread() {
    return static_cast<int64_t>(blockIdx.x) * THREADS + threadIdx.x;
}

__device__ __forceinline__ int64_t all_threads() {
    return static_cast<int64_t>(gridDim.x) * THREADS;
}

// Eight 4-bit codes from column 8 * word on, in a tensor whose rows hold `cols` and need not be aligned.
__device__ __forceinline__ void store_nibbles(const Part &part, int64_t row, int64_t word, int64_t cols,
                                              uint32_t codes) {
    for (int i = 0; i < 4 && word * NIBBLES + 2 * i < cols; i++)
        cell<uint8_t>(part, row, 4 * word + i) = codes >> 8 * i;
}

enum class Fp4Recipe {
    DEEPGEMM,
    ROW_SCALED,
    FOUR_OVER_SIX,
    FOUR_OVER_SIX_MSE
};

// Each returns the status of its last launch. The workspace has a word for each block, or for each row and one
// more.
cudaError_t launch_int4(const Weight &weight, int32_t *workspace, cudaStream_t stream);
cudaError_t launch_fp4(const Weight &weight, Fp4Recipe recipe, uint32_t *workspace, cudaStream_t stream);
cudaError_t launch_restore(const Weight &weight, cudaStream_t stream);
