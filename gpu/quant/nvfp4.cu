// NVFP4 from bf16 or f16, in blocks of 1x16 or 16x16 and in any direction. Hopper has no FP4 conversion, so every
// instruction counts: these kernels take only the common options, and index in 32 bits.
#include "quant/nvfp4_scales.cuh"
#include "quant/variants.cuh"

namespace {
constexpr int BLOCK = 16;
constexpr int WARPS = 4;           // of a thread block; each works alone
constexpr int RESIDENT_BLOCKS = 6; // the most that leave both directions enough registers

// What a Quantized says, in a form that is quicker to use.
struct Direction {
    uint8_t *codes;
    uint32_t stride;
    bool has_steps; // the layout is linear in r % 32, r / 32 % 4, r / 128, c % 4 and c / 4
    uint32_t per_r, per_32r, per_128r, per_c, per_4c;

    // `r` is a multiple of 4. The next three rows' scales follow `per_r` apart.
    __device__ __forceinline__ uint8_t *scale_at(const Quantized &out, uint32_t r, uint32_t c) const {
        if (!has_steps)
            return out.scales + out.map.offset(r, c);
        return out.scales +
               (r % 32 * per_r + r / 32 % 4 * per_32r + r / 128 * per_128r + c % 4 * per_c + c / 4 * per_4c);
    }
};

struct Plan {
    const uint8_t *source;
    uint32_t stride, last_row, last_unit;
    Grid tiles;
    Direction rowwise, columnwise;
    bool adjacent_column_scales; // four columns' scales make an aligned word
};

template <class M>
__device__ __forceinline__ void store_scales(const Job &job, const Plan &plan, const Place &place, uint32_t of_rows,
                                             uint32_t of_columns) {
    if (M::ROWWISE) {
        uint8_t *first = plan.rowwise.scale_at(job.first, place.rows[0] & ~3U, place.unit);
#pragma unroll
        for (int d = 0; d < DEPTH; d++)
            first[static_cast<uint64_t>(place.rows[d] % 4) * plan.rowwise.per_r] =
                static_cast<uint8_t>(of_rows >> 8 * d);
    }
    if (M::COLUMNWISE) {
        uint8_t *first = plan.columnwise.scale_at(M::ROWWISE ? job.second : job.first,
                                                  place.unit * UNIT + place.quarter * 4, place.rows[0] / BLOCK);
        if (plan.adjacent_column_scales) {
            *reinterpret_cast<uint32_t *>(first) = of_columns;
            return;
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            first[static_cast<uint64_t>(i) * plan.columnwise.per_r] = static_cast<uint8_t>(of_columns >> 8 * i);
    }
}

template <bool QUICK, class Unit>
__device__ __forceinline__ uint2 encode(const Unit &unit, const float *factors) {
    float v[UNIT];
    unit.widen({}, v);
    if constexpr (QUICK) {
        return {encode_unsaturated_e2m1x8(v, factors, sign_nibbles(unit.words)),
                encode_unsaturated_e2m1x8(v + 8, factors + 8, sign_nibbles(unit.words + 4))};
    } else {
#pragma unroll
        for (int i = 0; i < UNIT; i++)
            v[i] = __fmul_rn(v[i], factors[i]);
        return {convert_fp4x8(v), convert_fp4x8(v + 8)};
    }
}

__device__ __forceinline__ void store_unit(const Direction &out, uint32_t row, uint32_t unit, uint2 codes) {
    *reinterpret_cast<uint2 *>(out.codes + unit * sizeof codes + static_cast<uint64_t>(row) * out.stride) = codes;
}

template <class M, bool QUICK>
__device__ __forceinline__ void emit(const Job &job, const Plan &plan, const Place &place,
                                     const typename M::Unit *units, const FourScales &of_rows,
                                     const FourScales &of_columns, Exchange &exchange) {
    float column_factors[UNIT];
    if (M::COLUMNWISE && !M::SQUARE) {
        const float *mine = of_columns.factors;
        exchange.factors[place.quarter][place.lane] = {mine[0], mine[1], mine[2], mine[3]};
        __syncwarp();
#pragma unroll
        for (int from = 0; from < QUARTERS; from++)
            *reinterpret_cast<float4 *>(column_factors + 4 * from) = exchange.factors[from][place.lane];
    }
    store_scales<M>(job, plan, place, of_rows.bytes, of_columns.bytes);
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
        float row_factors[UNIT];
#pragma unroll
        for (float &factor : row_factors)
            factor = of_rows.factors[d];
        uint2 codes;
        if (M::ROWWISE || M::SQUARE)
            codes = encode<QUICK>(units[d], row_factors);
        if (M::ROWWISE)
            store_unit(plan.rowwise, place.rows[d], place.unit, codes);
        if (M::COLUMNWISE)
            store_unit(plan.columnwise, place.rows[d], place.unit,
                       M::SQUARE ? codes : encode<QUICK>(units[d], column_factors));
    }
}

template <class M>
__device__ __forceinline__ void quantize_tile(const Job &job, const Plan &plan, const Place &place,
                                              Exchange &exchange) {
    typename M::Unit units[DEPTH];
    const uint8_t *column = plan.source + place.unit * sizeof *units;
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        load_vectors<2>(column + static_cast<uint64_t>(place.rows[d]) * plan.stride, units[d].words);
    GlobalScale global = load_global_scale<Family::TE>(job.scaling);
    Amaxes amax = find_amaxes<M, false>(units, place, exchange);

    float largest = 0;
    FourScales of_rows = {}, of_columns = {};
    if (M::SQUARE)
        of_rows = of_columns = quick_scale_of_square(global, amax.of_row[0], &largest);
    if (M::ROWWISE && !M::SQUARE)
        of_rows = quick_scales(global, amax.of_row, &largest);
    if (M::COLUMNWISE && !M::SQUARE)
        of_columns = quick_scales(global, amax.of_column, &largest);
    bool ordinary_global = global.decode > 0x1p-90F && global.decode < 0x1p90F;
    if (__all_sync(~0U, ordinary_global && largest < E2M1_UNSATURATED_BELOW)) {
        emit<M, true>(job, plan, place, units, of_rows, of_columns, exchange);
        return;
    }
    // An element saturates, or something is not finite or lies near the ends of the range.
    if (job.scaling.skip_nan)
        amax = find_amaxes<M, true>(units, place, exchange);
    emit<M, false>(job, plan, place, units, general_scales(job, global, amax.of_row),
                   general_scales(job, global, amax.of_column), exchange);
}

template <class M>
__global__ void __launch_bounds__(WARPS * 32, RESIDENT_BLOCKS)
    nvfp4_kernel(const __grid_constant__ Job job, const __grid_constant__ Plan plan) {
    __shared__ Exchange exchanges[WARPS];
    uint32_t warp = threadIdx.x / 32;
    uint32_t tile = blockIdx.x * WARPS + warp;
    uint2 at = plan.tiles.place_of(tile);
    Place place;
    place.lane = threadIdx.x % M::LANES;
    place.quarter = threadIdx.x % 32 / M::LANES;
    place.unit = min(at.x * M::LANES + place.lane, plan.last_unit);
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        place.rows[d] = min(at.y * M::HEIGHT + place.quarter * DEPTH + d, plan.last_row);
    await_operands(job);
    if (tile < plan.tiles.count)
        quantize_tile<M>(job, plan, place, exchanges[warp]);
    if (job.first.padding_count | job.second.padding_count) {
        zero_padding(job.first);
        zero_padding(job.second);
    }
}

uint32_t narrow(int64_t value) {
    return static_cast<uint32_t>(value);
}

Direction direction_of(const Quantized &out) {
    const ScaleMap &map = out.map;
    bool has_steps =
        map.layout == Layout::ROW_MAJOR || map.layout == Layout::COLUMN_MAJOR || map.layout == Layout::TILE_128X4;
    return {out.codes.data,
            narrow(out.codes.stride),
            has_steps,
            narrow(map.row_offset(1)),
            narrow(map.row_offset(32)),
            narrow(map.row_offset(128)),
            narrow(map.col_offset(1)),
            narrow(map.col_offset(4))};
}

template <class M>
cudaError_t launch_mode(const Job &job, cudaStream_t stream) {
    const Quantized &columnwise = M::ROWWISE ? job.second : job.first;
    int64_t units = job.cols / UNIT;
    Plan plan = {job.source.matrix.data,
                 narrow(job.source.matrix.stride),
                 narrow(job.rows - 1),
                 narrow(units - 1),
                 Grid(divide_up(job.rows, M::HEIGHT), divide_up(units, M::LANES)),
                 direction_of(job.first),
                 direction_of(columnwise),
                 columnwise.map.layout == Layout::COLUMN_MAJOR &&
                     reinterpret_cast<uintptr_t>(columnwise.scales) % 4 == 0};
    return launch(nvfp4_kernel<M>, divide_up(plan.tiles.count, WARPS), WARPS * 32, stream, true, job, plan);
}

template <Type INPUT, qc_direction DIRECTION>
cudaError_t launch_direction(const Job &job, cudaStream_t stream) {
    if (job.first.height.size == job.first.width.size)
        return launch_mode<Mode<INPUT, DIRECTION, true>>(job, stream);
    // A wide tile's scales fill whole sectors, where they lie row by row.
    if constexpr (DIRECTION == QC_ROWWISE)
        if (job.first.map.layout == Layout::ROW_MAJOR && nearly_fills(job.cols / UNIT, 32))
            return launch_mode<Mode<INPUT, DIRECTION, false, 32>>(job, stream);
    return launch_mode<Mode<INPUT, DIRECTION, false>>(job, stream);
}

template <Type INPUT>
cudaError_t launch_input(const Job &job, cudaStream_t stream) {
    if (job.second.codes.data)
        return launch_direction<INPUT, QC_BOTH_DIRECTIONS>(job, stream);
    return job.first.columnwise ? launch_direction<INPUT, QC_COLUMNWISE>(job, stream)
                                : launch_direction<INPUT, QC_ROWWISE>(job, stream);
}

bool fits_direction(const Quantized &out) {
    return out.map.row_offset(2) == 2 * out.map.row_offset(1) && out.map.padded_count() <= UINT32_MAX &&
           out.codes.stride <= UINT32_MAX;
}
} // namespace

bool suits_nvfp4_kernel(const Job &job) {
    const Scaling &s = job.scaling;
    int64_t thickness = (job.first.columnwise ? job.first.width : job.first.height).size;
    return (job.source.type == Type::BF16 || job.source.type == Type::F16) &&
           job.encoding.encoder == Encoder::E2M1 && is_common_case(job) && s.method == QC_METHOD_NV_TE &&
           s.amax_floor == 0 && s.scale_floor == 0 && job.block_length == BLOCK &&
           (thickness == 1 || thickness == BLOCK) && job.rows > 0 && job.cols > 0 && job.rows <= INT32_MAX &&
           job.cols <= INT32_MAX && job.source.matrix.stride <= UINT32_MAX && fits_direction(job.first) &&
           fits_direction(job.second);
}

cudaError_t launch_nvfp4(const Job &job, cudaStream_t stream) {
    return (job.source.type == Type::BF16 ? launch_input<Type::BF16> : launch_input<Type::F16>)(job, stream);
}
