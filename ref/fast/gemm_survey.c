/* The range of a GEMM's factors, which decides the loops that may take them. */
#include "bits.h"
#include "chunks.h"
#include "environment.h"
#include "gemm_pack.h"

#define SURVEY_RUN 512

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
    for (int64_t row = 0; row < data->rows; row++) {
        const uint8_t *line = (const uint8_t *)data->data + row * data->stride;
#pragma GCC unroll 8
        for (const uint8_t *code = line, *end = line + data->cols; code < end; code++)
            occurs[*code] = 1;
    }
    qc_factor factors[256];
    for (size_t code = 0; code < COUNT_OF(factors); code++)
        factors[code] = occurs[code] ? side->table[code] : (qc_factor){0};
    return fast_range_of_row(factors, COUNT_OF(factors));
}

/* The range of every code that is no larger in its low seven bits than those that occur. A maximum vectorises. */
static fast_range bound_bytes(const fast_side *side) {
    const qc_tensor *data = side->side->data;
    int largest = 0;
#pragma omp parallel for reduction(max : largest) if (data->rows * data->cols > INT64_C(16) * PARALLEL_FROM)
    for (int64_t row = 0; row < data->rows; row++) {
        const uint8_t *line = (const uint8_t *)data->data + row * data->stride;
        uint8_t of_row = 0;
        for (int64_t col = 0; col < data->cols; col++) {
            uint8_t low = line[col] & INT8_MAX;
            of_row = low > of_row ? low : of_row;
        }
        largest = of_row > largest ? of_row : largest;
    }
    qc_factor factors[256];
    for (int code = 0; code < (int)COUNT_OF(factors); code++)
        factors[code] = (code & INT8_MAX) <= largest ? side->table[code] : (qc_factor){0};
    return fast_range_of_row(factors, COUNT_OF(factors));
}

fast_range fast_survey(const fast_side *side, int enough) {
    if (fast_has_plain_bytes(side)) {
        fast_range bound = bound_bytes(side);
        return fast_lies_within(bound, enough) ? bound : survey_bytes(side);
    }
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
