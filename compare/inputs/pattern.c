#include "inputs/pattern.h"

#include <math.h>
#include <xxhash.h>

#include "inputs/edge_patterns.h"
#include "inputs/every.h"
#include "inputs/random.h"
#include "ops/op.h"

#define RUN 1024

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

static float one_value(const canvas *on, int64_t row, int64_t col) {
    (void)on, (void)row, (void)col;
    return 1;
}

/* So few and so small that the sum of their products has at most 14 bits, which any accumulator keeps. */
static float integer_value(const canvas *on, int64_t row, int64_t col) {
    uint32_t random = random_at(on->seed, (uint64_t)(row * on->cols + col));
    float density = fminf(0.75F, sqrtf(500.0F / (float)on->cols));
    static const float values[] = {1, -1, 2, -2};
    return unit_interval(random) < density ? values[random % 4] : 0;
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
    {"wide", "blocks of very different sizes", .value_at = wide_value},
    {"ties", "values on and beside the midpoints of codes, after scaling", .value_at = tie_value},
    {"steps", "amaxes on and beside each rule's step", .value_at = step_value},
    {"zeros", "all-zero blocks, and zeros of both signs", .value_at = zero_block_value},
    {"subnormal", "the bottom of the input's range", .value_at = subnormal_value},
    {"huge", "the top of the input's range", .value_at = huge_value},
    {"nan", "a NaN at each position of a block", .value_at = nan_block_value},
    {"inf", "an Inf at each position of a block", .value_at = inf_block_value},
    {"ones", "1 throughout", .value_at = one_value},
    {"integers", "sparse small integers, on which every order of a GEMM agrees", .value_at = integer_value},
    {"bits", "random bit patterns; in a GEMM, finite ones", .fill_codes = random_codes},
    {"every-value", "exhaustive: every code of the input", .fill_codes = every_value_codes,
     .chunk_count = every_value_chunks},
    {"every-amax", "exhaustive: every code with no sign", .fill_codes = every_value_codes,
     .chunk_count = every_amax_chunks},
    {"every-pair", "exhaustive: every 16-bit amax with every element", .fill_codes = every_pair_codes,
     .chunk_count = every_pair_chunks},
    {"file", "the user's own tensor"},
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

static canvas prepare_canvas(const test_case *c, const qc_tensor *tensor, const char *purpose) {
    const qc_recipe *recipe = &c->recipe;
    const qc_format *input = qc_format_find(tensor->type);
    bool columnwise = recipe->direction == QC_COLUMNWISE;
    int64_t height = columnwise ? recipe->block_cols : recipe->block_rows;
    int64_t width = columnwise ? recipe->block_rows : recipe->block_cols;
    if (recipe->method == QC_METHOD_DELAYED)
        height = tensor->rows / recipe->steps;
    return (canvas){
        .seed = data_seed(c, purpose),
        .input = input,
        .element = qc_element_format(recipe),
        .scaled = recipe->name != NULL,
        .height = larger(height == QC_WHOLE_AXIS ? tensor->rows : smaller(height, tensor->rows), 1),
        .width = larger(width == QC_WHOLE_AXIS ? tensor->cols : smaller(width, tensor->cols), 1),
        .cols = tensor->cols,
        .lowest_binade = 1 - input->bias,
        .top_binade = input->bias,
        .first_row = larger(c->chunk, 0) * tensor->rows,
    };
}

/* Cutting toward zero is enough for making inputs, and it keeps every value that the type can hold. */
VECTORISED static void narrow_run(const float *values, int count, int exponent_bits, uint32_t *codes) {
    if (exponent_bits == 8) {
        for (int i = 0; i < count; i++)
            codes[i] = float_bits(values[i]) >> 16;
        return;
    }
    for (int i = 0; i < count; i++) {
        uint32_t bits = float_bits(values[i]);
        int32_t magnitude = (int32_t)(bits & 0x7FFFFFFF);
        int32_t clamped = magnitude < 0x477FE000 ? magnitude : 0x477FE000;
        int32_t subnormal = (int32_t)(bits_float((uint32_t)(clamped < 0x38800000 ? clamped : 0)) * 0x1p24F);
        int32_t half = clamped < 0x38800000 ? subnormal : (clamped - 0x38000000) >> 13;
        codes[i] = (uint32_t)(magnitude >= 0x7F800000 ? magnitude >> 13 & 0x7FFF : half) | (bits >> 16 & 0x8000);
    }
}

VECTORISED static void store_halves(const uint32_t *codes, int count, uint16_t *to) {
    for (int i = 0; i < count; i++)
        to[i] = (uint16_t)codes[i];
}

static void fill_one_run(const pattern *p, const canvas *on, const qc_tensor *tensor, int64_t row, int64_t col) {
    float values[RUN];
    uint32_t codes[RUN];
    int count = (int)smaller(RUN, tensor->cols - col);
    memset(values, 0, (size_t)count * sizeof *values);
    memset(codes, 0, (size_t)count * sizeof *codes);
    bool is_f32 = qc_format_bits(on->input) == 32;
    if (p->fill_codes)
        p->fill_codes(on, row, col, count, codes);
    else if (p->fill_run)
        p->fill_run(on, row, col, count, values);
    else
        for (int i = 0; i < count; i++)
            values[i] = p->value_at(on, row, col + i);

    char *line = (char *)tensor->data + row * tensor->stride;
    if (is_f32) {
        memcpy((uint32_t *)line + col, p->fill_codes ? (void *)codes : (void *)values,
               (size_t)count * sizeof *codes);
        return;
    }
    if (!p->fill_codes)
        narrow_run(values, count, on->input->exponent_bits, codes);
    store_halves(codes, count, (uint16_t *)line + col);
}

void fill_values(const test_case *c, const qc_tensor *tensor) {
    const pattern *p = pattern_find(c->pattern);
    if (same(p->name, "file"))
        return;
    canvas on = prepare_canvas(c, tensor, "x");
    int64_t runs = divide_up(tensor->cols, RUN);
#pragma omp parallel for if (tensor->rows * tensor->cols > PARALLEL_FROM / (p->value_at ? 32 : 4))
    for (int64_t i = 0; i < tensor->rows * runs; i++)
        fill_one_run(p, &on, tensor, i / runs, i % runs * RUN);
}

void fill_codes(const test_case *c, const operand *item, bool nonfinite) {
    const qc_tensor *tensor = &item->tensor;
    uint32_t seed = data_seed(c, item->name);
    uint32_t mask = (uint32_t)((UINT64_C(1) << qc_format_bits(item->format)) - 1);
    parallel_fill(tensor->data, 0, operand_bytes(item));
#pragma omp parallel for if (tensor->rows * tensor->cols > PARALLEL_FROM / 8)
    for (int64_t row = 0; row < tensor->rows; row++)
        for (int64_t col = 0; col < tensor->cols; col++) {
            uint32_t random = random_at(seed, (uint64_t)(row * tensor->cols + col));
            while (!nonfinite && !isfinite(qc_decode(item->format, random & mask)))
                random = scramble(random + 1);
            qc_store(tensor, item->format, row, col, random & mask);
        }
}
