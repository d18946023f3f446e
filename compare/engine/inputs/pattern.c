#include "inputs/pattern.h"

#include <math.h>
#include <xxhash.h>

#include "cases/op.h"
#include "inputs/agreeing.h"
#include "inputs/corners.h"
#include "inputs/edge_patterns.h"
#include "inputs/every.h"
#include "inputs/extreme_codes.h"
#include "inputs/random.h"
#include "inputs/tails.h"

static uint32_t run_seed(const canvas *on, int64_t row, int64_t col) {
    return random_at(on->seed, (uint64_t)(row * on->cols + col));
}

static inline uint32_t next_in_run(uint32_t seed, int i) {
    return scramble(seed + (uint32_t)i * 0x9E3779B9U);
}

VECTORISED static void normal_run(const canvas *on, int64_t row, int64_t col, int count, float *values) {
    uint32_t seed = run_seed(on, row, col);
    for (int i = 0; i < count; i++)
        values[i] = normal_from(next_in_run(seed, i));
}

/* A normal over the fourth root of a uniform, whose tails fall off as a fourth power, with an outlier column now
 * and then as activations have. */
VECTORISED static void heavy_run(const canvas *on, int64_t row, int64_t col, int count, float *values) {
    uint32_t seed = run_seed(on, row, col);
    uint32_t first_col = (uint32_t)col;
    for (int i = 0; i < count; i++) {
        uint32_t random = next_in_run(seed, i);
        float spread = sqrtf(sqrtf(unit_interval(scramble(random + 3)) + 0x1p-25F));
        values[i] =
            normal_from(random) / spread * (scramble(first_col + (uint32_t)i + 1) % 128 == 0 ? 16.0F : 1.0F);
    }
}

VECTORISED static void positive_run(const canvas *on, int64_t row, int64_t col, int count, float *values) {
    uint32_t seed = run_seed(on, row, col);
    for (int i = 0; i < count; i++)
        values[i] = fabsf(normal_from(next_in_run(seed, i)));
}

static void one_run(const canvas *on, int64_t row, int64_t col, int count, float *values) {
    (void)on, (void)row, (void)col;
    for (int i = 0; i < count; i++)
        values[i] = 1;
}

/* So few and so small that the sum of their products has at most 14 bits, which any accumulator keeps. */
static void integer_run(const canvas *on, int64_t row, int64_t col, int count, float *values) {
    static const float choices[] = {1, -1, 2, -2};
    float density = fminf(0.75F, sqrtf(500.0F / (float)on->cols));
    for (int i = 0; i < count; i++) {
        uint32_t random = random_at(on->seed, (uint64_t)(row * on->cols + col + i));
        values[i] = unit_interval(random) < density ? choices[random % 4] : 0;
    }
}

VECTORISED static void random_codes(const canvas *on, int64_t row, int64_t col, int count, uint32_t *codes) {
    uint32_t seed = run_seed(on, row, col);
    for (int i = 0; i < count; i++)
        codes[i] = next_in_run(seed, i);
}

static const pattern patterns[] = {
    {"normal", "standard normal values", .fill_run = normal_run},
    {"heavy", "heavy tails and outlier columns", .fill_run = heavy_run},
    {"positive", "the magnitudes of normal values", .fill_run = positive_run},
    {"wide", "blocks of very different sizes", .fill_run = wide_run},
    {"ties", "values on and beside the midpoints of codes, after scaling", .fill_run = tie_run},
    {"steps", "amaxes on and beside each rule's step", .fill_run = step_run},
    {"zeros", "all-zero blocks, and zeros of both signs", .fill_run = zero_block_run},
    {"subnormal", "the bottom of the input's range", .fill_run = subnormal_run},
    {"huge", "the top of the input's range", .fill_run = huge_run},
    {"nan", "a NaN at each position of a block", .fill_run = nan_block_run},
    {"inf", "an Inf at each position of a block", .fill_run = inf_block_run},
    {"ones", "1 throughout", .fill_run = one_run},
    {"integers", "sparse small integers, on which every order of a GEMM agrees", .fill_run = integer_run},
    {"bits", "random bit patterns; in a GEMM, finite ones", .fill_codes = random_codes},
    {"every-value", "exhaustive: every code of the input", .fill_codes = every_value_codes,
     .chunk_count = every_value_chunks},
    {"every-amax", "exhaustive: every code with no sign", .fill_codes = every_value_codes,
     .chunk_count = every_amax_chunks},
    {"every-pair", "exhaustive: every 16-bit amax with every element", .fill_codes = every_pair_codes,
     .chunk_count = every_pair_chunks},
    {"file", "the user's own tensor"},
    {"low-codes", "products: subnormal elements, with partners that keep the outputs in range",
     .needs_product = true, .paint_factors = paint_low_codes},
    {"high-codes", "products: the largest elements, with scales that keep the outputs in range",
     .needs_product = true, .paint_factors = paint_high_codes},
    {"nan-scales", "products: normal values, with a NaN scale in every fourth row", .needs_product = true},
    {"tails", "products: short runs that meet in one block, for `probe`", .needs_product = true,
     .paint_factors = paint_tails, .paints_c = true},
    {"corners", "products: each row aims at one corner of a sum, for --coverage", .needs_product = true,
     .paint_factors = paint_corners, .paints_c = true},
    /* A kernel of unknown order gets these in this order. The last alone can be inconclusive. */
    {"agree-signs", "GEMM, any order: every k", .agreeing = &agreeing_signs},
    {"agree-elements", "GEMM, any order: every bit of the elements", .agreeing = &agreeing_elements},
    {"agree-scales", "GEMM, any order: every bit of the scales", .agreeing = &agreeing_scales},
    {"agree-addends", "GEMM, any order: the bias and the residual", .agreeing = &agreeing_addends},
    {"agree-width", "GEMM, any order: the accumulator's width, and the output's rounding",
     .agreeing = &agreeing_width},
    {"agree-partials", "GEMM, any order: the width of the sums across K", .agreeing = &agreeing_partials},
};

const pattern *pattern_at(size_t index) {
    return index < COUNT_OF(patterns) ? &patterns[index] : NULL;
}

const pattern *pattern_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (same(patterns[i].name, name))
            return &patterns[i];
    return NULL;
}

bool pattern_accepts(const test_case *c, qc_error *error) {
    const pattern *p = pattern_find(c->pattern);
    if (case_has(c, "tensor") && !same(p->name, "file"))
        return FAIL(error, "the key 'tensor' needs --input FILE");
    if ((p->needs_product && !op_has_key(c->op, "scaling")) || (p->agreeing && !op_has_key(c->op, "epilogue")))
        return FAIL(error, "%s does not take the pattern %s", c->op->name, p->name);
    if (!p->chunk_count)
        return true;
    if (!op_has_key(c->op, "chunk"))
        return FAIL(error, "%s takes no exhaustive pattern", c->op->name);
    if (c->chunk == EVERY_CHUNK && (c->stride.elements || c->out_stride.elements || c->offset))
        return FAIL(error, "an exhaustive pattern takes strides and offsets only with chunk=N");
    int64_t count = p->chunk_count(c, error);
    return count > 0 && (c->chunk < count || FAIL(error, "chunk must be below %" PRId64, count));
}

int64_t case_chunks(const test_case *c) {
    const pattern *p = pattern_find(c->pattern);
    return p->chunk_count && c->chunk == EVERY_CHUNK ? p->chunk_count(c, &(qc_error){0}) : 1;
}

uint32_t data_seed(const test_case *c, const char *purpose) {
    uint64_t seed = XXH64(c->pattern, strlen(c->pattern), c->recipe.seed);
    seed = XXH64(c->shape.dims, (size_t)c->shape.rank * sizeof c->shape.dims[0], seed);
    return (uint32_t)XXH64(purpose, strlen(purpose), seed);
}
