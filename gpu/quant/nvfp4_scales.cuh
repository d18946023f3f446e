// The amaxes and scales of a warp's tile, for the kernels of nvfp4.cu. A thread holds DEPTH rows of one unit.
#pragma once

#include "quant/e2m1.cuh"
#include "quant/source.cuh"

constexpr int NARROW_LANES = 8; // across a tile of 16 rows, which has room for whole columnwise blocks
constexpr int QUARTERS = 32 / NARROW_LANES;

template <Type INPUT, qc_direction DIRECTION, bool SQUARE_BLOCKS, int LANES_ACROSS = NARROW_LANES>
struct Mode {
    using Unit = HalfUnit<INPUT>;
    using Pair = Word<INPUT>;
    static constexpr bool ROWWISE = DIRECTION != QC_COLUMNWISE, COLUMNWISE = DIRECTION != QC_ROWWISE;
    static constexpr bool SQUARE = SQUARE_BLOCKS;
    static constexpr int LANES = LANES_ACROSS;
    static constexpr int HEIGHT = 32 / LANES * DEPTH;
};

// Past an edge a thread takes the last row or unit again, and writes the same bytes as its owner.
struct Place {
    uint32_t rows[DEPTH], unit;
    int lane, quarter; // across and down the tile
};

// Columnwise, a thread finds the scales of one quarter of its unit's columns.
struct Amaxes {
    float of_row[DEPTH], of_column[UNIT / QUARTERS];
};

// A warp's own shared memory. Each half or quarter of a unit has its own line, so that accesses fall in distinct
// banks.
union Exchange {
    uint4 amaxes[2][QUARTERS][NARROW_LANES];
    float4 factors[QUARTERS][NARROW_LANES];
};

template <class M, bool SKIP_NAN>
__device__ __forceinline__ Amaxes find_amaxes(const typename M::Unit *units, const Place &place,
                                              Exchange &exchange) {
    auto larger = [](uint32_t a, uint32_t b) { return M::Unit::template larger_magnitudes<SKIP_NAN>(a, b); };
    auto fold_pairs = [&](uint32_t a, uint32_t b) {
        return larger(__byte_perm(a, b, 0x5410), __byte_perm(a, b, 0x7632));
    };
    auto widen_pair = [&](uint32_t pair, float *values) {
        pair = SKIP_NAN ? larger(pair, 0) : pair;
        M::Pair::widen(pair, values);
        values[0] = fabsf(values[0]);
        values[1] = fabsf(values[1]);
    };
    Amaxes amax = {};
    uint32_t of_row[DEPTH];
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
        of_row[d] = units[d].words[0];
#pragma unroll
        for (int i = 1; i < UNIT / 2; i++)
            of_row[d] = larger(of_row[d], units[d].words[i]);
    }
    if (M::SQUARE) {
        uint32_t pair = larger(larger(of_row[0], of_row[1]), larger(of_row[2], of_row[3]));
        pair = larger(pair, __shfl_xor_sync(~0U, pair, 8));
        pair = larger(pair, __shfl_xor_sync(~0U, pair, 16));
        widen_pair(fold_pairs(pair, pair), amax.of_row);
        float whole = amax.of_row[0];
        return {{whole, whole, whole, whole}, {whole, whole, whole, whole}};
    }
    if (M::ROWWISE) {
        widen_pair(fold_pairs(of_row[0], of_row[1]), amax.of_row);
        widen_pair(fold_pairs(of_row[2], of_row[3]), amax.of_row + 2);
    }
    if (M::COLUMNWISE) {
        uint32_t pairs[UNIT / 2];
#pragma unroll
        for (int i = 0; i < UNIT / 2; i++)
            pairs[i] =
                larger(larger(units[0].words[i], units[1].words[i]), larger(units[2].words[i], units[3].words[i]));
        exchange.amaxes[0][place.quarter][place.lane] = {pairs[0], pairs[1], pairs[2], pairs[3]};
        exchange.amaxes[1][place.quarter][place.lane] = {pairs[4], pairs[5], pairs[6], pairs[7]};
        __syncwarp();
        uint2 mine;
#pragma unroll
        for (int from = 0; from < QUARTERS; from++) {
            uint2 other =
                reinterpret_cast<uint2 *>(&exchange.amaxes[place.quarter / 2][from][place.lane])[place.quarter % 2];
            mine = from == 0 ? other : uint2{larger(mine.x, other.x), larger(mine.y, other.y)};
        }
        __syncwarp();
        widen_pair(mine.x, amax.of_column);
        widen_pair(mine.y, amax.of_column + 2);
    }
    return amax;
}

struct FourScales {
    uint32_t bytes;
    float factors[4];
};

// What scale_of_amax gives, with E2M1_IN_E5M2 in the factors. Raises `largest` to the largest scaled element.
// An ordinary global scale keeps each divisor normal or zero, so that the reciprocal needs no branch.
__device__ __forceinline__ FourScales quick_scales(const GlobalScale &global, const float *amax, float *largest) {
    FourScales four;
    float wanted[4], rounded[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        wanted[i] = amax[i] * global.encode_over_limit;
    four.bytes = convert_fp8x4<false>(wanted);
    decode_codes<4>(&four.bytes, Type::E4M3, rounded);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float divisor = rounded[i] * (global.decode * (1 / E2M1_IN_E5M2));
        float estimate;
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(divisor));
        float reciprocal = __fmaf_rn(estimate, -__fmaf_rn(divisor, estimate, -1), estimate);
        four.factors[i] = fminf(reciprocal, FLT_MAX * E2M1_IN_E5M2); // a zero divisor has made a NaN
        *largest = max_keeping_nan(*largest, amax[i] * four.factors[i]);
    }
    return four;
}

__device__ __forceinline__ FourScales quick_scale_of_square(const GlobalScale &global, float amax, float *largest) {
    const float alone[4] = {amax, amax, amax, amax};
    FourScales four = quick_scales(global, alone, largest);
    return {four.bytes, {four.factors[0], four.factors[0], four.factors[0], four.factors[0]}};
}

__device__ __forceinline__ FourScales general_scales(const Job &job, const GlobalScale &global, const float *amax) {
    FourScales four = {};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        Scale scale = scale_of_amax<Family::TE, false>(job.scaling, global, __float_as_uint(amax[i]));
        four.bytes |= scale.stored << 8 * i;
        four.factors[i] = scale.factor;
    }
    return four;
}
