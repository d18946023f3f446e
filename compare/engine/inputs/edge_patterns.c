#include "inputs/edge_patterns.h"

#include <math.h>

#include "inputs/random.h"

/* The random numbers of one element and of its block. */
typedef struct site {
    uint32_t own, block;
    int64_t block_number;
    int64_t down, across; /* within the block */
    bool has_amax;        /* a pattern has kept its block's amax here */
    float amax;
} site;

static site site_at(const canvas *on, int64_t row, int64_t col) {
    int64_t number = row / on->height * ceil_div(on->cols, on->width) + col / on->width;
    return (site){.block = random_at(on->seed + 1, (uint64_t)number),
                  .block_number = number,
                  .down = row % on->height,
                  .across = col % on->width};
}

/* Walks along a run, since finding each site afresh takes four divisions. */
static inline __attribute__((always_inline)) void fill_sites(float (*value_at)(const canvas *on, site *at),
                                                             const canvas *on, int64_t row, int64_t col, int count,
                                                             float *values) {
    site at = site_at(on, row, col);
    for (int i = 0; i < count; i++, at.across++) {
        if (at.across == on->width)
            at = (site){.block = random_at(on->seed + 1, (uint64_t)at.block_number + 1),
                        .block_number = at.block_number + 1,
                        .down = at.down};
        at.own = random_at(on->seed, (uint64_t)(row * on->cols + col + i));
        values[i] = value_at(on, &at);
    }
}

/* True once in every 8 along both axes, and at each block's start. */
static bool carries_amax(const canvas *on, const site *at) {
    return (at->down + at->across + (on->width * on->height >= 8 ? at->block >> 29 : 0)) % 8 == 0;
}

/* As ldexpf, for an exponent within a double's range, and without a call. */
static float scaled_by(float value, int exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return (float)(value * power);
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

static float wide_value(const canvas *on, site *at) {
    int binade = on->scaled
                     ? within(at->block, (int)max_i64(on->lowest_binade, -40), (int)min_i64(on->top_binade - 3, 40))
                     : within(at->own >> 4, -20, 12);
    return scaled_by(normal_from(at->own), binade);
}

/* With the element's largest value as its amax, a block's scale is a power of two, so midpoints stay midpoints. */
static float tie_value(const canvas *on, site *at) {
    float limit = on->largest_element;
    float value = midpoint(&on->element, at->own >> 8);
    if (on->scaled && carries_amax(on, at))
        return with_random_sign(scaled_by(limit, within(at->block, -3, 0)), at->own);
    if (on->scaled)
        value = scaled_by(value, within(at->block, -3, 0));
    else if (at->own % 61 == 0) /* the tie between the largest value and overflow */
        value = limit + (limit - qc_decode(&on->element, qc_format_largest_code(&on->element) - 1)) / 2;
    static const int places[] = {0, 0, 1, -1};
    return with_random_sign(nudge(on, value, places[at->own % 4]), at->own);
}

/* Where some rule, or the rounding of an E4M3 scale, moves to its next value. */
static float step_amax(const canvas *on, uint32_t random) {
    float limit = on->largest_element;
    int exponent;
    const float significands[] = {1,
                                  1.25F,
                                  1.5F,
                                  1.625F,
                                  1.75F,
                                  2 - scaled_by(0.5F, -on->element.mantissa_bits),
                                  2 * frexpf(limit, &exponent)};
    uint32_t choice = random % (COUNT_OF(significands) + 2);
    uint32_t more = scramble(random + 1);
    float amax = choice >= COUNT_OF(significands) ? limit * midpoint(qc_format_find("e4m3"), more >> 8)
                 : more & 1                       ? scaled_by(significands[choice], within(more >> 8, -6, 6))
                            : scaled_by(significands[choice], within(more >> 8, on->lowest_binade, on->top_binade));
    static const int places[] = {0, 0, 0, 1, -1, 2, -2, -30};
    return nudge(on, amax, places[more >> 1 & 7]);
}

static float step_value(const canvas *on, site *at) {
    if (!at->has_amax)
        at->amax = step_amax(on, on->scaled ? at->block : at->own);
    at->has_amax = on->scaled;
    float amax = at->amax;
    return with_random_sign(carries_amax(on, at) || !on->scaled ? amax : amax * unit_interval(at->own), at->own);
}

static float zero_block_value(const canvas *on, site *at) {
    if (on->scaled && at->block_number % 3 == 0)
        return at->block & 1 ? 0 : with_random_sign(0, at->own);
    return at->own % 8 == 0 ? with_random_sign(0, at->own) : normal_from(at->own);
}

static float subnormal_value(const canvas *on, site *at) {
    if (!on->scaled && at->own % 2) {
        int smallest_binade = 1 - on->element.bias - on->element.mantissa_bits;
        return scaled_by(normal_from(at->own), smallest_binade + within(at->own >> 8, -2, 3));
    }
    int binade = within(on->scaled ? at->block : at->own >> 8, on->lowest_binade - on->input->mantissa_bits,
                        on->lowest_binade + 18);
    return scaled_by(normal_from(at->own), binade);
}

static float huge_value(const canvas *on, site *at) {
    float largest = on->largest_input;
    if (!on->scaled && at->own % 2)
        return with_random_sign(fminf(on->largest_element * (0.9F + 0.3F * unit_interval(at->own)), largest),
                                at->own);
    float amax = scaled_by(largest, -within(at->block, 0, 3));
    return with_random_sign(carries_amax(on, at) && at->block >> 8 & 1 ? amax : amax * unit_interval(at->own),
                            at->own);
}

/* Every other block has one special value, and it visits each position in turn. */
static float with_special(const canvas *on, site *at, float special) {
    bool is_special = on->scaled ? at->block_number % 2 == 0 && at->down * on->width + at->across ==
                                                                    at->block_number / 2 % (on->width * on->height)
                                 : at->own % 5 == 0;
    bool fills_block = on->scaled && at->block_number % 67 == 33;
    return is_special || fills_block ? with_random_sign(special, at->own) : normal_from(at->own);
}

static float nan_block_value(const canvas *on, site *at) {
    return with_special(on, at, NAN);
}

static float inf_block_value(const canvas *on, site *at) {
    return with_special(on, at, INFINITY);
}

#define RUN_OF(name)                                                                                               \
    void name##_run(const canvas *on, int64_t row, int64_t col, int count, float *values) {                        \
        fill_sites(name##_value, on, row, col, count, values);                                                     \
    }

RUN_OF(wide)
RUN_OF(tie)
RUN_OF(step)
RUN_OF(zero_block)
RUN_OF(subnormal)
RUN_OF(huge)
RUN_OF(nan_block)
RUN_OF(inf_block)
