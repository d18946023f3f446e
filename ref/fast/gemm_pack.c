#include "gemm_pack.h"

#include <math.h>
#include <stdlib.h>

#include "bits.h"
#include "chunks.h"
#include "environment.h"

#define SURVEY_RUN 512

bool fast_make_schedule(const qc_problem *p, fast_schedule *schedule) {
    int64_t promote = p->arithmetic.promote ? min_i64(p->arithmetic.promote, max_i64(p->k, 1)) : max_i64(p->k, 1);
    *schedule = (fast_schedule){.chain_length = round_up(promote, p->step),
                                .lane_start = calloc((size_t)p->lanes + 1, sizeof(int64_t))};
    if (!schedule->lane_start)
        return false;
    for (int64_t lane = 0; lane < p->lanes; lane++) {
        int64_t length = qc_lane_length(p, lane);
        schedule->length += length / promote * schedule->chain_length + round_up(length % promote, p->step);
        schedule->lane_start[lane + 1] = schedule->length;
    }
    if (!(schedule->k_at = calloc((size_t)schedule->length + 1, sizeof(int64_t))))
        return false;
    for (int64_t lane = 0; lane < p->lanes; lane++)
        for (int64_t at = 0; at < schedule->lane_start[lane + 1] - schedule->lane_start[lane]; at++) {
            int64_t within = at % schedule->chain_length;
            int64_t slot = within % MMA_SYNC_STEP;
            if (qc_widens_to_f16(p->kind))
                within += slot % 16 / 2 * 4 + slot / 16 * 2 + slot % 2 - slot;
            int64_t position = at / schedule->chain_length * promote + within;
            bool live = within < promote && position < qc_lane_length(p, lane);
            schedule->k_at[schedule->lane_start[lane] + at] = live ? qc_lane_k(p, lane, position) : -1;
        }
    return true;
}

void fast_free_schedule(fast_schedule *schedule) {
    free(schedule->k_at);
    free(schedule->lane_start);
}

bool fast_open_side(const qc_problem *p, const qc_side *side, fast_side *opened) {
    uint32_t codes = 1U << max_i64(qc_format_storage_bits(side->format), 8);
    *opened = (fast_side){p, side, calloc(codes, sizeof(qc_factor))};
    for (uint32_t code = 0; opened->table && code < codes; code++)
        opened->table[code] = qc_plain_factor(side, code);
    return opened->table != NULL;
}

bool fast_allocate_factors(int64_t count, bool doubles, fast_factors *factors) {
    size_t rounded = (size_t)round_up(count + 1, PANEL);
    *factors = (fast_factors){aligned_alloc(64, rounded * (doubles ? sizeof(double) : sizeof(float))),
                              aligned_alloc(64, rounded * sizeof(int16_t))};
    return factors->values && factors->exponents;
}

void fast_free_factors(fast_factors *factors) {
    free(factors->values);
    free(factors->exponents);
}

void fast_decode_row(const fast_side *from, int64_t row, qc_span ks, qc_factor *factors) {
    const qc_side *side = from->side;
    if (ks.begin == ks.end)
        return;
    const uint8_t *line = (const uint8_t *)side->data->data + row * side->data->stride;
    int bits = qc_format_storage_bits(side->format);
    for (int64_t k = ks.begin; k < ks.end; k++)
        factors[k - ks.begin] = from->table[bits == 8   ? line[k]
                                            : bits == 4 ? line[k / 2] >> (k % 2 * 4) & 15
                                                        : line[2 * k] | line[2 * k + 1] << 8];
    for (int64_t k = ks.begin; side->zero_points && k < ks.end; k++)
        factors[k - ks.begin] = qc_shift_factor(side, factors[k - ks.begin], qc_zero_point(side, row, k));
    if (!from->problem->scales_factors || !side->scales)
        return;
    for (int64_t k = ks.begin; k < ks.end;) {
        float scale = qc_side_scale(side, row, k);
        for (int64_t end = min_i64(round_up(k + 1, side->blocks.width), ks.end); k < end; k++)
            factors[k - ks.begin] = qc_scale_factor(from->problem, side, factors[k - ks.begin], scale);
    }
}

void fast_pack(const fast_side *from, const fast_schedule *schedule, int64_t first_row, int width, bool doubles,
               qc_factor *scratch, fast_factors to) {
    for (int j = 0; j < width; j++) {
        bool live = first_row + j < from->side->data->rows;
        if (live)
            fast_decode_row(from, first_row + j, (qc_span){0, from->problem->k}, scratch);
        for (int64_t at = 0; at < schedule->length; at++) {
            qc_factor factor =
                live && schedule->k_at[at] >= 0 ? scratch[schedule->k_at[at]] : (qc_factor){0, ZERO_EXPONENT};
            if (doubles)
                ((double *)to.values)[at * width + j] = factor.value;
            else
                ((float *)to.values)[at * width + j] = (float)factor.value;
            to.exponents[at * width + j] = (int16_t)factor.exponent;
        }
    }
}

fast_range fast_range_of_row(const qc_factor *factors, int64_t count) {
    fast_range range = {true, -ZERO_EXPONENT, ZERO_EXPONENT};
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &factors[i].value, sizeof bits);
        if (factors[i].value == 0)
            continue;
        int exponent = (int)(bits >> 52 & 0x7FF) - 1023;
        range.finite &= exponent < 1024;
        range.lowest_bit =
            (int)min_i64(range.lowest_bit, exponent - 52 + __builtin_ctzll(bits | UINT64_C(1) << 52));
        range.highest_exponent = (int)max_i64(range.highest_exponent, max_i64(exponent, factors[i].exponent));
    }
    return range;
}

/* Without scales, it is enough to know which bytes occur. */
static fast_range survey_bytes(const fast_side *side) {
    const qc_tensor *data = side->side->data;
    uint8_t occurs[256] = {0};
#pragma omp parallel for reduction(| : occurs) if (data->rows * data->cols > PARALLEL_FROM)
    for (int64_t row = 0; row < data->rows; row++)
        for (int64_t col = 0; col < data->cols; col++)
            occurs[((const uint8_t *)data->data)[row * data->stride + col]] = 1;
    qc_factor factors[256];
    for (size_t code = 0; code < COUNT_OF(factors); code++)
        factors[code] = occurs[code] ? side->table[code] : (qc_factor){0};
    return fast_range_of_row(factors, COUNT_OF(factors));
}

fast_range fast_survey(const fast_side *side) {
    if (qc_format_storage_bits(side->side->format) == 8 && !side->problem->scales_factors &&
        !side->side->zero_points)
        return survey_bytes(side);
    const qc_tensor *data = side->side->data;
    int64_t runs = ceil_div(data->cols, SURVEY_RUN);
    int nonfinite = 0;
    int lowest = -ZERO_EXPONENT;
    int highest = ZERO_EXPONENT;
#pragma omp parallel reduction(|                                                                                   \
                               : nonfinite) reduction(min                                                          \
                                                      : lowest)                                                    \
    reduction(max                                                                                                  \
              : highest) if (data->rows * data->cols > PARALLEL_FROM)
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for nowait
        for (int64_t i = 0; i < data->rows * runs; i++) {
            qc_factor factors[SURVEY_RUN];
            qc_span ks = {i % runs * SURVEY_RUN, min_i64((i % runs + 1) * SURVEY_RUN, data->cols)};
            fast_decode_row(side, i / runs, ks, factors);
            fast_range range = fast_range_of_row(factors, ks.end - ks.begin);
            nonfinite |= !range.finite;
            lowest = (int)min_i64(lowest, range.lowest_bit);
            highest = (int)max_i64(highest, range.highest_exponent);
        }
        leave_ieee_mode(&callers);
    }
    return (fast_range){!nonfinite, lowest, highest};
}
