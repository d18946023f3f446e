// DeepGEMM's FP4, and Transformer Engine's row-scaled and 4-over-6 NVFP4. A thread takes a block.
#include "weights/storage.cuh"

namespace {
struct Block {
    int64_t n, begin, end;
};

// A block's scale, and what its elements are multiplied by.
struct Choice {
    float scale, factor;
};

__device__ float encoding_scale(float range, float amax) {
    return amax == 0 || isinf(amax) ? 1 : fminf(__fdiv_rn(range, amax), FLT_MAX);
}

__host__ __device__ float range_of(Fp4Recipe recipe) {
    return 6 * (recipe == Fp4Recipe::FOUR_OVER_SIX ? 256 : 448);
}

// A warp takes a row. NaNs are passed over.
__global__ void __launch_bounds__(THREADS)
    outer_amax_kernel(const __grid_constant__ Weight w, bool per_row, uint32_t *amaxes) {
    for (int64_t n = first_thread() / 32; n < w.rows; n += all_threads() / 32) {
        uint32_t amax = 0;
        for (int64_t k = threadIdx.x % 32; k < w.cols; k += 32)
            amax = max(amax, magnitude_bits(load_float(w.values, n, k), true));
        amax = __reduce_max_sync(~0U, amax);
        if (threadIdx.x % 32 == 0)
            atomicMax(amaxes + (per_row ? n : 0), amax);
    }
}

__global__ void __launch_bounds__(THREADS)
    global_scale_kernel(const __grid_constant__ Weight w, float range, int64_t count, const float *amaxes) {
    for (int64_t i = first_thread(); i < count; i += all_threads())
        cell<float>(w.global_scales, 0, i) = __frcp_rn(encoding_scale(range, amaxes[i]));
}

__device__ uint32_t nearest_e2m1(float value) {
    return encode_any(value, Type::E2M1, QC_ROUND_NEAREST_EVEN, true, 0);
}

__device__ Choice e4m3_choice(float wanted, float encode) {
    float scale = decode_e4m3(encode_any(wanted, Type::E4M3, QC_ROUND_NEAREST_EVEN, true, 0));
    return {scale, min_keeping_nan(__frcp_rn(scale * __frcp_rn(encode)), FLT_MAX)};
}

__device__ float error_of(const Weight &w, Block block, Choice choice, Fp4Recipe recipe, float tensor_amax) {
    float total = 0;
    for (int64_t k = block.begin; k < block.end; k++) {
        float x = load_float(w.values, block.n, k);
        float element = decode_any(nearest_e2m1(x * choice.factor), Type::E2M1);
        float miss = __fdiv_rn(element * choice.scale * tensor_amax, range_of(recipe)) - x;
        total += recipe == Fp4Recipe::FOUR_OVER_SIX ? fabsf(miss) : miss * miss;
    }
    return total;
}

__device__ Choice choose(const Weight &w, Block block, Fp4Recipe recipe, const float *outer_amaxes) {
    uint32_t largest = 0;
    for (int64_t k = block.begin; k < block.end; k++)
        largest = max(largest, magnitude_bits(load_float(w.values, block.n, k), recipe != Fp4Recipe::DEEPGEMM));
    float amax = __uint_as_float(largest);
    if (recipe == Fp4Recipe::DEEPGEMM) {
        uint32_t quotient = stored_f32(__fdiv_rn(max_keeping_nan(amax, 1e-4F), 6));
        float scale = __uint_as_float(min((quotient + 0x7FFFFF) >> 23, 254U) << 23);
        return {scale, __frcp_rn(scale)};
    }
    float outer = outer_amaxes[recipe == Fp4Recipe::ROW_SCALED ? block.n : 0];
    float encode = encoding_scale(range_of(recipe), outer);
    if (recipe == Fp4Recipe::ROW_SCALED)
        return e4m3_choice(amax * (encode * (1.0F / 6)), encode);
    float to_six = __fdiv_rn(amax, 6) * encode;
    Choice six = e4m3_choice(to_six, encode), four = e4m3_choice(to_six * 1.5F, encode);
    return error_of(w, block, four, recipe, outer) < error_of(w, block, six, recipe, outer) ? four : six;
}

// DeepGEMM's ties go toward zero, and its zero has no sign.
__device__ uint32_t code_of(float scaled, Fp4Recipe recipe) {
    if (recipe != Fp4Recipe::DEEPGEMM)
        return nearest_e2m1(scaled);
    uint32_t code = encode_any(scaled, Type::E2M1, QC_ROUND_NEAREST_ZERO, true, 0);
    return code == 8 ? 0 : code;
}

// A block starts on an even column, so no two threads share a byte.
__global__ void __launch_bounds__(THREADS)
    fp4_kernel(const __grid_constant__ Weight w, Fp4Recipe recipe, const float *outer_amaxes) {
    for (int64_t i = first_thread(); i < w.rows * w.groups; i += all_threads()) {
        int64_t group = i % w.groups;
        Block block = {i / w.groups, group * w.width, min((group + 1) * w.width, w.cols)};
        Choice choice = choose(w, block, recipe, outer_amaxes);
        store_float(w.scales, 0, scale_index(w, block.n, group), choice.scale);
        auto code_at = [&](int64_t k) {
            return k < block.end ? code_of(load_float(w.values, block.n, k) * choice.factor, recipe) : 0;
        };
        for (int64_t k = block.begin; k < block.end; k += 2)
            cell<uint8_t>(w.codes, block.n, k / 2) = code_at(k) | code_at(k + 1) << 4;
    }
}
} // namespace

cudaError_t launch_fp4(const Weight &w, Fp4Recipe recipe, uint32_t *workspace, cudaStream_t stream) {
    auto *amaxes = reinterpret_cast<const float *>(workspace);
    if (recipe != Fp4Recipe::DEEPGEMM) {
        bool per_row = recipe == Fp4Recipe::ROW_SCALED;
        int64_t count = per_row ? w.rows : 1;
        cudaError_t cleared = cudaMemsetAsync(workspace, 0, count * sizeof *workspace, stream);
        if (cleared != cudaSuccess)
            return cleared;
        outer_amax_kernel<<<grid_for(w.rows * 32), THREADS, 0, stream>>>(w, per_row, workspace);
        global_scale_kernel<<<grid_for(count), THREADS, 0, stream>>>(w, range_of(recipe), count, amaxes);
    }
    fp4_kernel<<<grid_for(w.rows * w.groups), THREADS, 0, stream>>>(w, recipe, amaxes);
    return cudaGetLastError();
}
