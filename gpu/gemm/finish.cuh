// From sums to outputs. Every operation is one IEEE fp32 operation, in the order of the definition.
// A thread finishes a patch of several rows at once, so that it takes each branch once and its loads overlap.
#pragma once

#include <cuda_fp8.h>

#include "gemm/activation.cuh"

// Rows first, first + step and so on, below `end`.
struct Rows {
    int first, step, end;

    __device__ __forceinline__ int operator[](int r) const {
        return first + r * step;
    }

    __device__ __forceinline__ bool has(int r) const {
        return (*this)[r] < end;
    }
};

template <int ROWS, int COLS, class Action>
__device__ __forceinline__ void for_patch(Action action) {
#pragma unroll
    for (int r = 0; r < ROWS; r++)
#pragma unroll
        for (int c = 0; c < COLS; c++)
            action(r, c);
}

__device__ __forceinline__ float widened(uint32_t bits, Type type) {
    return type == Type::F16 ? __half2float(__ushort_as_half(static_cast<uint16_t>(bits)))
                             : __uint_as_float(type == Type::BF16 ? bits << 16 : bits);
}

// Element (r, c) lies at row_at(r) + min(col + c, n - 1): columns past the edge repeat the last.
template <int ROWS, int COLS, class RowAt>
__device__ __forceinline__ void load_patch(float (&to)[ROWS][COLS], Type type, int col, int n, RowAt row_at) {
    if (type == Type::F32) {
        for_patch<ROWS, COLS>(
            [&](int r, int c) { to[r][c] = reinterpret_cast<const float *>(row_at(r))[min(col + c, n - 1)]; });
        return;
    }
    for_patch<ROWS, COLS>([&](int r, int c) {
        to[r][c] = widened(reinterpret_cast<const uint16_t *>(row_at(r))[min(col + c, n - 1)], type);
    });
}

// The scales of a factor's rows `first`, `first + step` and so on. `alpha` stands in for them where there is one.
template <int COUNT>
__device__ __forceinline__ void load_outer_scales(const Encoding &encoding, const Factor &factor,
                                                  const float *alpha, int first, int step, float (&to)[COUNT]) {
    auto scales = reinterpret_cast<const float *>(factor.scales);
    if (encoding.outer == Outer::ROW) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            to[i] = scales[min(first + i * step, factor.rows - 1)];
        return;
    }
    float shared = encoding.outer == Outer::TENSOR ? *scales : alpha ? *alpha : 1;
#pragma unroll
    for (float &scale : to)
        scale = shared;
}

// Four FP8 codes, saturated.
__device__ __forceinline__ uint32_t pack_fp8(Type type, float first, float second, float third, float fourth) {
    __nv_fp8_interpretation_t kind = type == Type::E4M3 ? __NV_E4M3 : __NV_E5M2;
    return __nv_cvt_float2_to_fp8x2({first, second}, __NV_SATFINITE, kind) |
           uint32_t{__nv_cvt_float2_to_fp8x2({third, fourth}, __NV_SATFINITE, kind)} << 16;
}

// Any epilogue but SwiGLU. Making it loads all that it needs, which a kernel may do before it has the sums.
// If EXTENDED, the output may be FP8, and each sum may be the bits of an int32.
template <int ROWS, int COLS, bool EXTENDED = false>
struct Patch {
    Rows rows;
    int col;
    float scale_a[ROWS], scale_b[COLS], bias[1][COLS], residual[ROWS][COLS];

    __device__ __forceinline__ Patch(const Job &job, const Product &p, Rows rows, int col) : rows(rows), col(col) {
        load_outer_scales(job.a, p.a, job.alpha, rows.first, rows.step, scale_a);
        load_outer_scales(job.b, p.b, nullptr, col, 1, scale_b);
        if (adds_bias(job.epilogue))
            load_patch(bias, job.bias_type, col, p.n, [&](int) { return p.bias; });
        // The residual may be the output, so a thread reads nothing that another writes.
        if (job.residual && rows.has(0) && col < p.n)
            load_patch(residual, job.out, col, p.n,
                       [&](int r) { return job.residual + rows[rows.has(r) ? r : 0] * job.residual_stride; });
    }

    __device__ __forceinline__ void finish(const Job &job, const Product &p, float (&v)[ROWS][COLS]) const {
        if (!rows.has(0) || col >= p.n)
            return;
        if (EXTENDED && job.is_integer) {
            remove_zero_points(job, p, v);
            if (job.out == Type::I32)
                return store<uint32_t>(p, [&](int r, int c) { return __float_as_uint(v[r][c]); });
            for_patch<ROWS, COLS>([&](int r, int c) { v[r][c] = __int2float_rn(__float_as_int(v[r][c])); });
        }
        for_patch<ROWS, COLS>(
            [&](int r, int c) { v[r][c] = __fmul_rn(v[r][c], __fmul_rn(scale_a[r], scale_b[c])); });
        if (adds_bias(job.epilogue))
            for_patch<ROWS, COLS>([&](int r, int c) { v[r][c] = __fadd_rn(v[r][c], bias[0][c]); });
        if (job.residual)
            for_patch<ROWS, COLS>([&](int r, int c) { v[r][c] = __fadd_rn(v[r][c], residual[r][c]); });
        if (job.epilogue == QC_EPILOGUE_BIAS_GELU)
            for_patch<ROWS, COLS>([&](int r, int c) { v[r][c] = gelu(v[r][c]); });
        if (EXTENDED && job.scale_d)
            for_patch<ROWS, COLS>([&](int r, int c) { v[r][c] = __fmul_rn(v[r][c], *job.scale_d); });
        if (EXTENDED && is_fp8(job.out))
            store<uint8_t>(p, [&](int r, int c) {
                return pack_fp8(job.out, v[r][c], v[r][(c + 1) % COLS], v[r][(c + 2) % COLS], v[r][(c + 3) % COLS]);
            });
        else if (job.out == Type::BF16)
            store<uint16_t>(p, [&](int r, int c) { return pack_bf16(v[r][c], v[r][(c + 1) % COLS]); });
        else if (job.out == Type::F16)
            store<uint16_t>(p, [&](int r, int c) { return pack_f16(v[r][c], v[r][(c + 1) % COLS]); });
        else
            store<uint32_t>(p, [&](int r, int c) { return __float_as_uint(v[r][c]); });
    }

  private:
    // Modulo 2^32, the sum of (a - y)(b - z) is that of ab, less y times the sum of b - z, less z times that of a.
    __device__ __forceinline__ void remove_zero_points(const Job &job, const Product &p,
                                                       float (&v)[ROWS][COLS]) const {
        if (!job.a.zero_points && !job.b.zero_points)
            return;
        auto entry = [](const int32_t *list, int index) { return list ? static_cast<uint32_t>(list[index]) : 0; };
        uint32_t y[ROWS], a_sum[ROWS], z[COLS], b_sum[COLS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            int row = min(rows[r], p.a.rows - 1);
            y[r] = entry(job.a.zero_points, row * job.a.zero_point_step);
            a_sum[r] = entry(job.a.row_sums, row);
        }
#pragma unroll
        for (int c = 0; c < COLS; c++) {
            int row = min(col + c, p.n - 1);
            z[c] = entry(job.b.zero_points, row * job.b.zero_point_step);
            b_sum[c] = entry(job.b.row_sums, row) - p.k * z[c];
        }
        for_patch<ROWS, COLS>([&](int r, int c) {
            v[r][c] = __uint_as_float(__float_as_uint(v[r][c]) - y[r] * b_sum[c] - z[c] * a_sum[r]);
        });
    }

    // word_at(r, c) has the 32 bits that start with that element.
    template <class Element, class WordAt>
    __device__ __forceinline__ void store(const Product &p, WordAt word_at) const {
        uint8_t *to = p.d + rows.first * p.d_stride + int64_t{col} * sizeof(Element);
        int64_t step = rows.step * p.d_stride;
        if constexpr (COLS == 4) {
            if (col + 4 <= p.n && rows_align(to, step, 4 * sizeof(Element))) {
#pragma unroll
                for (int r = 0; r < ROWS; r++, to += step) {
                    if (rows.has(r) && sizeof(Element) == 1)
                        *reinterpret_cast<uint32_t *>(to) = word_at(r, 0);
                    else if (rows.has(r) && sizeof(Element) == 2)
                        *reinterpret_cast<uint2 *>(to) = {word_at(r, 0), word_at(r, 2)};
                    else if (rows.has(r))
                        *reinterpret_cast<uint4 *>(to) = {word_at(r, 0), word_at(r, 1), word_at(r, 2),
                                                          word_at(r, 3)};
                }
                return;
            }
        }
        for_patch<ROWS, COLS>([&](int r, int c) {
            if (rows.has(r) && col + c < p.n)
                reinterpret_cast<Element *>(to + r * step)[c] = static_cast<Element>(word_at(r, c));
        });
    }
};

__device__ __forceinline__ float &out_scale_at(const Job &job, int row, int col) {
    return job.out_scales[int64_t{row} * (job.whole.n / SCALE_BLOCK) + col / SCALE_BLOCK];
}

// A whole warp finishes one block in each of ROWS rows: each lane has four columns, from `col`.
template <int ROWS>
__device__ __forceinline__ void finish_swiglu(const Job &job, Rows rows, int col, const float (&gates)[ROWS][4],
                                              const float (&ups)[ROWS][4]) {
    const Product &p = job.whole;
    float scale_a[ROWS], gate_scale[4], up_scale[4];
    load_outer_scales(job.a, p.a, job.alpha, rows.first, rows.step, scale_a);
    load_outer_scales(job.b, p.b, nullptr, col, 1, gate_scale);
    load_outer_scales(job.b, p.b, nullptr, p.n + col, 1, up_scale);
    float v[ROWS][4];
    for_patch<ROWS, 4>([&](int r, int c) {
        v[r][c] = swiglu(__fmul_rn(gates[r][c], __fmul_rn(scale_a[r], gate_scale[c])),
                         __fmul_rn(ups[r][c], __fmul_rn(scale_a[r], up_scale[c])));
    });
    uint32_t codes[ROWS];
    float scale = requantize(v, codes);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        if (rows.has(r))
            store_codes(p.d + rows[r] * p.d_stride + col, codes[r]);
    int lane = threadIdx.x % 32;
    if (lane < ROWS && rows.has(lane))
        out_scale_at(job, rows[lane], col) = scale;
}
