// Codes and scales back to floats. A thread writes 16 bytes at a time, so stores are whole sectors.
#include "quant/variants.cuh"

constexpr int ROWS_PER_THREAD = 8;

namespace {
struct Output {
    Matrix matrix;
    Type type;
    float largest;
};

__device__ __forceinline__ int64_t scale_row(const Quantized &in, int64_t row, int64_t col) {
    if (in.columnwise)
        return in.repeated ? col : in.width.block_of(col);
    return in.repeated ? row : in.height.block_of(row);
}

__device__ __forceinline__ uint32_t load_scale(const Quantized &in, int64_t offset) {
    return in.f32_scales ? __ldg(reinterpret_cast<const uint32_t *>(in.scales) + offset)
                         : __ldg(in.scales + offset);
}

__device__ __forceinline__ float decode_scale(const Job &job, uint32_t stored) {
    Type type = job.scaling.scale_type;
    return type == Type::E8M0   ? decode_e8m0(stored)
           : type == Type::E4M3 ? decode_e4m3(stored)
           : type == Type::F32  ? __uint_as_float(stored)
                                : decode_any(stored, type);
}

__device__ __forceinline__ float multiply_saturating(float a, float b) {
    float product = a * b;
    return fabsf(a) <= FLT_MAX && fabsf(b) <= FLT_MAX ? fminf(fmaxf(product, -FLT_MAX), FLT_MAX) : product;
}

// The general path: any block, any alignment, and every overflow.
__device__ __noinline__ void restore_singly(const Job &job, const Output &out, int64_t row, int64_t first,
                                            int count) {
    const Quantized &in = job.first;
    const uint8_t *codes = in.codes.data + row * in.codes.stride;
    uint8_t *line = out.matrix.data + row * out.matrix.stride;
    qc_global global = job.scaling.global;
    for (int64_t col = first; col < min(first + count, job.cols); col++) {
        uint32_t code = storage_bits(job.encoding.type) == 4 ? codes[col >> 1] >> (col & 1) * 4 & 15 : codes[col];
        int64_t c = in.columnwise ? in.height.block_of(row) : in.width.block_of(col);
        float scale = decode_scale(job, load_scale(in, in.map.offset(scale_row(in, row, col), c)));
        if (global == QC_GLOBAL_DIVISOR)
            scale = __fdiv_rn(scale, *job.scaling.global_source);
        float value =
            multiply_saturating(__fdiv_rn(decode_any(code, job.encoding.type), job.encoding.integer_gain), scale);
        if (global == QC_GLOBAL_GIVEN || global == QC_GLOBAL_DYNAMIC)
            value = multiply_saturating(value, *job.scaling.global_source);
        if (fabsf(value) <= FLT_MAX)
            value = fminf(fmaxf(value, -out.largest), out.largest);

        if (out.type == Type::F32)
            reinterpret_cast<uint32_t *>(line)[col] = stored_f32(value);
        else if (out.type == Type::BF16)
            reinterpret_cast<__nv_bfloat16 *>(line)[col] = __float2bfloat16_rn(value);
        else
            reinterpret_cast<__half *>(line)[col] = __float2half_rn(value);
    }
}

template <Type OUT>
__device__ __forceinline__ uint4 narrow(const float *v) {
    uint32_t words[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        words[i] = Word<OUT>::narrow(v + i * Word<OUT>::COUNT);
    return {words[0], words[1], words[2], words[3]};
}

template <int N>
__device__ __forceinline__ uint2 load_codes(const uint8_t *line, int64_t col, bool nibbles) {
    if (N == 8 && !nibbles)
        return __ldg(reinterpret_cast<const uint2 *>(line + col));
    if (N == 4 && nibbles)
        return {__ldg(reinterpret_cast<const uint16_t *>(line + (col >> 1))), 0};
    return {__ldg(reinterpret_cast<const uint32_t *>(line + (nibbles ? col >> 1 : col))), 0};
}

// TYPE is UNKNOWN where the kernel asks at run time. `vectorised` promises one rowwise scale for each 16 bytes.
template <Type OUT, Type TYPE>
__global__ void __launch_bounds__(THREADS)
    dequantize_kernel(const __grid_constant__ Job job, const __grid_constant__ Output out, Patches patches,
                      bool vectorised) {
    constexpr int N = OUT == Type::F32 ? 4 : 8;
    const Quantized &in = job.first;
    Type type = TYPE == Type::UNKNOWN ? job.encoding.type : TYPE;
    Share share(patches, blockIdx.x, N);
    await_operands(job);
    if (share.col >= job.cols)
        return;
    if (!vectorised || share.col + N > job.cols) {
        for (int d = 0; d < ROWS_PER_THREAD && share.row_at(d) < job.rows; d++)
            restore_singly(job, out, share.row_at(d), share.col, N);
        return;
    }

    uint2 codes[ROWS_PER_THREAD];
    uint32_t scales[ROWS_PER_THREAD];
    int64_t col_offset = in.map.col_offset(share.col >> in.width.shift);
    int row_shift = in.repeated ? 0 : in.height.shift;
#pragma unroll
    for (int d = 0; d < ROWS_PER_THREAD; d++) {
        int64_t row = min(share.row_at(d), job.rows - 1);
        codes[d] = load_codes<N>(in.codes.data + row * in.codes.stride, share.col, type == Type::E2M1);
        scales[d] = load_scale(in, in.map.row_offset(row >> row_shift) + col_offset);
    }
    bool has_global = job.scaling.global != QC_GLOBAL_NONE;
    float global = has_global ? *job.scaling.global_source : 1;
    float safe_scale = 0.5F * out.largest / (minifloat(type).largest * max_keeping_nan(fabsf(global), 1));
    uint32_t unsafe_rows = 0;
#pragma unroll
    for (int d = 0; d < ROWS_PER_THREAD; d++) {
        if (share.row_at(d) >= job.rows)
            break;
        float scale = decode_scale(job, scales[d]);
        if (!(fabsf(scale) < safe_scale)) {
            unsafe_rows |= 1 << d;
            continue;
        }
        const uint32_t words[2] = {codes[d].x, codes[d].y};
        float v[N];
        decode_codes<N>(words, type, v);
#pragma unroll
        for (float &value : v) {
            if (type == Type::INT8 && job.encoding.integer_gain != 1)
                value *= 0x1p-6F;
            value = __fmul_rn(value, scale);
            if (has_global)
                value = __fmul_rn(value, global);
        }
        *reinterpret_cast<uint4 *>(out.matrix.data + share.row_at(d) * out.matrix.stride + share.col * (16 / N)) =
            narrow<OUT>(v);
    }
    for (; unsafe_rows; unsafe_rows &= unsafe_rows - 1)
        restore_singly(job, out, share.row_at(__ffs(unsafe_rows) - 1), share.col, N);
}
} // namespace

cudaError_t launch_dequantize(const Job &job, const Matrix &matrix, Type type, cudaStream_t stream) {
    const Quantized &in = job.first;
    Patches patches = lay_patches(job.rows, divide_up(job.cols, type == Type::F32 ? 4 : 8), 3, 8, ROWS_PER_THREAD);
    if (patches.grid.count == 0)
        return cudaSuccess;
    Output out = {matrix, type, type == Type::F32 ? FLT_MAX : type == Type::BF16 ? 0x1.FEp127F : 65504.0F};
    bool vectorised = matrix.vectorised && in.codes.vectorised && !in.columnwise && in.width.shift >= 3 &&
                      in.height.shift >= 0 && job.scaling.global != QC_GLOBAL_DIVISOR &&
                      job.encoding.type != Type::INT4;
    auto kernel = type == Type::F32                 ? dequantize_kernel<Type::F32, Type::UNKNOWN>
                  : type == Type::F16               ? dequantize_kernel<Type::F16, Type::UNKNOWN>
                  : job.encoding.type == Type::E4M3 ? dequantize_kernel<Type::BF16, Type::E4M3>
                  : job.encoding.type == Type::E2M1 ? dequantize_kernel<Type::BF16, Type::E2M1>
                                                    : dequantize_kernel<Type::BF16, Type::UNKNOWN>;
    return launch(kernel, patches.grid.count, THREADS, stream, true, job, out, patches, vectorised);
}
