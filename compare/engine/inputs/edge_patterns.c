#include "inputs/edge_patterns.h"

#include <math.h>

#include "inputs/random.h"

/* The random numbers of one element and of its block. */
typedef struct site {
    uint32_t own, block;
    int64_t block_number;
    int64_t position, block_size; /* within the block */
    bool carries_amax;            /* true once in every 8 along both axes, and at each block's start */
} site;

static site site_at(const canvas *on, int64_t row, int64_t col) {
    int64_t number = row / on->height * ceil_div(on->cols, on->width) + col / on->width;
    int64_t down = row % on->height;
    int64_t across = col % on->width;
    uint32_t block = random_at(on->seed + 1, (uint64_t)number);
    bool carries_amax = (down + across + (on->width * on->height >= 8 ? block >> 29 : 0)) % 8 == 0;
    return (site){random_at(on->seed, (uint64_t)(row * on->cols + col)),
                  block,
                  number,
                  down * on->width + across,
                  on->width * on->height,
                  carries_amax};
}

static int within(uint32_t random, int lowest, int highest) {
    return lowest + (int)(random % (uint32_t)(highest - lowest + 1));
}

static float with_random_sign(float value, uint32_t random) {
    return scramble(random + 7) & 1 ? -value : value;
}

/* Moves a positive value by a number of the input type's last places. */
static float nudge(const canvas *on, float value, int places) {
    uint32_t code = qc_encode(on->input, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0);
    return qc_decode(on->input,
                     (uint32_t)min_i64(max_i64((int64_t)code + places, 0), qc_format_largest_code(on->input)));
}

static float midpoint(const qc_format *format, uint32_t random) {
    uint32_t code = random % qc_format_largest_code(format);
    return qc_decode(format, code) / 2 + qc_decode(format, code + 1) / 2;
}

float wide_value(const canvas *on, int64_t row, int64_t col) {
    site at = site_at(on, row, col);
    int binade = on->scaled
                     ? within(at.block, (int)max_i64(on->lowest_binade, -40), (int)min_i64(on->top_binade - 3, 40))
                     : within(at.own >> 4, -20, 12);
    return ldexpf(normal_from(at.own), binade);
}

/* With the element's largest value as its amax, a block's scale is a power of two, so midpoints stay midpoints. */
float tie_value(const canvas *on, int64_t row, int64_t col) {
    site at = site_at(on, row, col);
    float limit = qc_format_largest(&on->element);
    float value = midpoint(&on->element, at.own >> 8);
    if (on->scaled && at.carries_amax)
        return with_random_sign(ldexpf(limit, within(at.block, -3, 0)), at.own);
    if (on->scaled)
        value = ldexpf(value, within(at.block, -3, 0));
    else if (at.own % 61 == 0) /* the tie between the largest value and overflow */
        value = limit + (limit - qc_decode(&on->element, qc_format_largest_code(&on->element) - 1)) / 2;
    static const int places[] = {0, 0, 1, -1};
    return with_random_sign(nudge(on, value, places[at.own % 4]), at.own);
}

/* Where some rule, or the rounding of an E4M3 scale, moves to its next value. */
static float step_amax(const canvas *on, uint32_t random) {
    float limit = qc_format_largest(&on->element);
    int exponent;
    const float significands[] = {
        1, 1.25F, 1.5F, 1.625F, 1.75F, 2 - ldexpf(0.5F, -on->element.mantissa_bits), 2 * frexpf(limit, &exponent)};
    uint32_t choice = random % (COUNT_OF(significands) + 2);
    uint32_t more = scramble(random + 1);
    float amax = choice >= COUNT_OF(significands) ? limit * midpoint(qc_format_find("e4m3"), more >> 8)
                 : more & 1                       ? ldexpf(significands[choice], within(more >> 8, -6, 6))
                            : ldexpf(significands[choice], within(more >> 8, on->lowest_binade, on->top_binade));
    static const int places[] = {0, 0, 0, 1, -1, 2, -2, -30};
    return nudge(on, amax, places[more >> 1 & 7]);
}

float step_value(const canvas *on, int64_t row, int64_t col) {
    site at = site_at(on, row, col);
    float amax = step_amax(on, on->scaled ? at.block : at.own);
    return with_random_sign(at.carries_amax || !on->scaled ? amax : amax * unit_interval(at.own), at.own);
}

float zero_block_value(const canvas *on, int64_t row, int64_t col) {
    site at = site_at(on, row, col);
    if (on->scaled && at.block_number % 3 == 0)
        return at.block & 1 ? 0 : with_random_sign(0, at.own);
    return at.own % 8 == 0 ? with_random_sign(0, at.own) : normal_from(at.own);
}

float subnormal_value(const canvas *on, int64_t row, int64_t col) {
    site at = site_at(on, row, col);
    if (!on->scaled && at.own % 2) {
        int smallest_binade = 1 - on->element.bias - on->element.mantissa_bits;
        return ldexpf(normal_from(at.own), smallest_binade + within(at.own >> 8, -2, 3));
    }
    int binade = within(on->scaled ? at.block : at.own >> 8, on->lowest_binade - on->input->mantissa_bits,
                        on->lowest_binade + 18);
    return ldexpf(normal_from(at.own), binade);
}

float huge_value(const canvas *on, int64_t row, int64_t col) {
    site at = site_at(on, row, col);
    float largest = qc_format_largest(on->input);
    if (!on->scaled && at.own % 2)
        return with_random_sign(
            fminf(qc_format_largest(&on->element) * (0.9F + 0.3F * unit_interval(at.own)), largest), at.own);
    float amax = ldexpf(largest, -within(at.block, 0, 3));
    return with_random_sign(at.carries_amax && at.block >> 8 & 1 ? amax : amax * unit_interval(at.own), at.own);
}

/* Every other block has one special value, and it visits each position in turn. */
static float with_special(const canvas *on, int64_t row, int64_t col, float special) {
    site at = site_at(on, row, col);
    bool is_special = on->scaled ? at.block_number % 2 == 0 && at.position == at.block_number / 2 % at.block_size
                                 : at.own % 5 == 0;
    bool fills_block = on->scaled && at.block_number % 67 == 33;
    return is_special || fills_block ? with_random_sign(special, at.own) : normal_from(at.own);
}

float nan_block_value(const canvas *on, int64_t row, int64_t col) {
    return with_special(on, row, col, NAN);
}

float inf_block_value(const canvas *on, int64_t row, int64_t col) {
    return with_special(on, row, col, INFINITY);
}
