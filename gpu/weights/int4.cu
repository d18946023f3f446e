// compressed-tensors' INT4. It works in the input's own type, so every step below is rounded to that.
#include "weights/storage.cuh"

namespace {
__device__ int nearest_int4(float value) {
    return min(max(__float2int_rn(value), -8), 7); // the conversion gives 0 for a NaN
}

__device__ float epsilon_of(Type type) {
    return type == Type::BF16 ? 0x1p-7F : type == Type::F16 ? 0x1p-10F : FLT_EPSILON;
}

// A warp takes a group. Both ends of its range include 0.
__global__ void __launch_bounds__(THREADS)
    int4_scale_kernel(const __grid_constant__ Weight w, int32_t *zero_points) {
    Type type = w.values.type;
    int lane = threadIdx.x % 32;
    for (int64_t block = first_thread() / 32; block < w.rows * w.groups; block += all_threads() / 32) {
        int64_t n = block / w.groups, group = block % w.groups;
        float low = 0, high = 0;
        for (int64_t k = group * w.width + lane; k < min((group + 1) * w.width, w.cols); k += 32) {
            float x = load_float(w.values, n, k);
            low = min_keeping_nan(low, x);
            high = max_keeping_nan(high, x);
        }
        for (int step = 1; step < 32; step *= 2) {
            low = min_keeping_nan(low, __shfl_xor_sync(~0U, low, step));
            high = max_keeping_nan(high, __shfl_xor_sync(~0U, high, step));
        }
        if (lane != 0)
            continue;
        bool symmetric = w.zero_points.type == Type::UNKNOWN;
        float scale = rounded_to(type, symmetric ? __fdiv_rn(max_keeping_nan(high, -low), 7.5F)
                                                 : __fdiv_rn(rounded_to(type, high - low), 15));
        zero_points[block] =
            symmetric ? 0 : nearest_int4(rounded_to(type, -8 - rounded_to(type, __fdiv_rn(low, scale))));
        store_float(w.scales, 0, scale_index(w, n, group), scale == 0 ? epsilon_of(type) : scale);
    }
}

__device__ uint32_t stored_nibble(const Weight &w, int value) {
    return w.packing == Packing::NONE ? value & 15 : value + 8;
}

// A thread takes eight elements of a row.
__global__ void __launch_bounds__(THREADS)
    int4_code_kernel(const __grid_constant__ Weight w, const int32_t *zero_points) {
    Type type = w.values.type;
    int64_t words = divide_up(w.cols, NIBBLES);
    for (int64_t i = first_thread(); i < w.rows * words; i += all_threads()) {
        int64_t n = i / words, word = i % words;
        uint32_t codes = 0;
        for (int64_t k = word * NIBBLES; k < min((word + 1) * NIBBLES, w.cols); k++) {
            int64_t group = k / w.width;
            float steps = __fdiv_rn(load_float(w.values, n, k), load_float(w.scales, 0, scale_index(w, n, group)));
            float shifted = rounded_to(type, rounded_to(type, steps) + zero_points[n * w.groups + group]);
            codes |= stored_nibble(w, nearest_int4(shifted)) << k % NIBBLES * 4;
        }
        if (w.packing == Packing::NONE)
            store_nibbles(w.codes, n, word, w.cols, codes);
        else
            cell<uint32_t>(w.codes, n, word) = codes;
    }
}

// Packed, a word holds one group of eight rows. Otherwise eight groups of a row lie together.
__global__ void __launch_bounds__(THREADS)
    int4_zero_point_kernel(const __grid_constant__ Weight w, const int32_t *zero_points) {
    bool packed = w.packing != Packing::NONE;
    int64_t down = packed ? divide_up(w.rows, NIBBLES) : w.rows;
    int64_t across = packed ? w.groups : divide_up(w.groups, NIBBLES);
    for (int64_t i = first_thread(); i < down * across; i += all_threads()) {
        int64_t line = i / across, word = i % across;
        uint32_t codes = 0;
        for (int at = 0; at < NIBBLES; at++) {
            int64_t n = packed ? line * NIBBLES + at : line;
            int64_t group = packed ? word : word * NIBBLES + at;
            if (n < w.rows && group < w.groups)
                codes |= stored_nibble(w, zero_points[n * w.groups + group]) << 4 * at;
        }
        if (packed)
            cell<uint32_t>(w.zero_points, line, word) = codes;
        else
            store_nibbles(w.zero_points, line, word, w.groups, codes);
    }
}
} // namespace

cudaError_t launch_int4(const Weight &w, int32_t *workspace, cudaStream_t stream) {
    int4_scale_kernel<<<grid_for(w.rows * w.groups * 32), THREADS, 0, stream>>>(w, workspace);
    int4_code_kernel<<<grid_for(w.rows * divide_up(w.cols, NIBBLES)), THREADS, 0, stream>>>(w, workspace);
    if (w.zero_points.data)
        int4_zero_point_kernel<<<grid_for(w.rows * w.groups), THREADS, 0, stream>>>(w, workspace);
    return cudaGetLastError();
}
