// A quantized weight back to floats: ((code - zero point) * scale) * global scale.
#include "weights/storage.cuh"

namespace {
__device__ uint32_t nibble(uint32_t word, int64_t index) {
    return word >> index % NIBBLES * 4 & 15;
}

// AWQ puts the even rows in a word's low half, and the odd ones in its high half.
__device__ uint32_t awq_nibble(uint32_t word, int64_t n) {
    return nibble(word, n % NIBBLES / 2 + n % 2 * 4);
}

__device__ uint32_t plain_nibble(const Part &part, int64_t row, int64_t col) {
    return cell<uint8_t>(part, row, col / 2) >> col % 2 * 4 & 15;
}

// Packed, a signed value is stored plus 8.
__device__ float value_of(const Weight &w, uint32_t stored) {
    if (w.element == Type::UINT4)
        return stored;
    return w.packing == Packing::NONE ? decode_any(stored, w.element) : static_cast<int>(stored) - 8;
}

__device__ uint32_t code_at(const Weight &w, int64_t n, int64_t k) {
    switch (w.packing) {
    case Packing::COMPRESSED_TENSORS:
        return nibble(cell<uint32_t>(w.codes, n, k / NIBBLES), k);
    case Packing::GPTQ:
        return nibble(cell<uint32_t>(w.codes, k / NIBBLES, n), k);
    case Packing::AWQ:
        return awq_nibble(cell<uint32_t>(w.codes, k, n / NIBBLES), n);
    default:
        return plain_nibble(w.codes, n, k);
    }
}

__device__ uint32_t zero_point_at(const Weight &w, int64_t n, int64_t group) {
    switch (w.packing) {
    case Packing::COMPRESSED_TENSORS:
        return nibble(cell<uint32_t>(w.zero_points, n / NIBBLES, group), n);
    case Packing::GPTQ:
        return nibble(cell<uint32_t>(w.zero_points, group, n / NIBBLES), n) + 1;
    case Packing::AWQ:
        return awq_nibble(cell<uint32_t>(w.zero_points, group, n / NIBBLES), n);
    default:
        return plain_nibble(w.zero_points, n, group);
    }
}

// Neighbouring threads write neighbouring values, and AWQ's are [K,N].
__global__ void __launch_bounds__(THREADS) restore_kernel(const __grid_constant__ Weight w) {
    bool transposed = w.packing == Packing::AWQ;
    int64_t line_length = transposed ? w.rows : w.cols;
    for (int64_t i = first_thread(); i < w.rows * w.cols; i += all_threads()) {
        int64_t line = i / line_length, place = i - line * line_length;
        int64_t n = transposed ? place : line, k = transposed ? line : place;
        int64_t group = k / w.width;
        float value = value_of(w, code_at(w, n, k));
        if (w.zero_points.data)
            value -= value_of(w, zero_point_at(w, n, group));
        value *= load_float(w.scales, 0, scale_index(w, n, group));
        if (w.global_scales.data)
            value *= cell<float>(w.global_scales, 0, w.global_per_row ? n : 0);
        store_float(w.values, line, place, value);
    }
}
} // namespace

cudaError_t launch_restore(const Weight &weight, cudaStream_t stream) {
    restore_kernel<<<grid_for(weight.rows * weight.cols), THREADS, 0, stream>>>(weight);
    return cudaGetLastError();
}
