/* Filling a tensor from its case's pattern. */
#include <math.h>

#include "cases/geometry.h"
#include "inputs/pattern.h"
#include "inputs/random.h"

#define RUN 1024

static canvas prepare_canvas(const test_case *c, const qc_tensor *tensor, const char *purpose) {
    const qc_recipe *recipe = &c->recipe;
    const qc_format *input = qc_format_find(tensor->type);
    int64_t height = block_height(recipe);
    int64_t width = block_width(recipe);
    if (recipe->method == QC_METHOD_DELAYED)
        height = tensor->rows / recipe->steps;
    qc_format element = qc_element_format(recipe);
    return (canvas){
        .seed = data_seed(c, purpose),
        .input = input,
        .element = element,
        .largest_input = qc_format_largest(input),
        .largest_element = qc_format_largest(&element),
        .scaled = recipe->name != NULL,
        .height = max_i64(height == QC_WHOLE_AXIS ? tensor->rows : min_i64(height, tensor->rows), 1),
        .width = max_i64(width == QC_WHOLE_AXIS ? tensor->cols : min_i64(width, tensor->cols), 1),
        .cols = tensor->cols,
        .lowest_binade = 1 - input->bias,
        .top_binade = input->bias,
        .first_row = max_i64(c->chunk, 0) * tensor->rows,
    };
}

/* Cutting toward zero is enough for making inputs, and it keeps every value that the type can hold. */
VECTORISED static void narrow_run(const float *values, int count, int exponent_bits, uint32_t *codes) {
    if (exponent_bits == 8) {
        for (int i = 0; i < count; i++)
            codes[i] = bits_of(values[i]) >> 16;
        return;
    }
    for (int i = 0; i < count; i++) {
        uint32_t bits = bits_of(values[i]);
        int32_t magnitude = (int32_t)(bits & 0x7FFFFFFF);
        int32_t clamped = magnitude < 0x477FE000 ? magnitude : 0x477FE000;
        int32_t subnormal = (int32_t)(float_of((uint32_t)(clamped < 0x38800000 ? clamped : 0)) * 0x1p24F);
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
    int count = (int)min_i64(RUN, tensor->cols - col);
    memset(values, 0, (size_t)count * sizeof *values);
    memset(codes, 0, (size_t)count * sizeof *codes);
    bool is_f32 = qc_format_bits(on->input) == 32;
    if (p->fill_codes)
        p->fill_codes(on, row, col, count, codes);
    else
        p->fill_run(on, row, col, count, values);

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
    int64_t runs = ceil_div(tensor->cols, RUN);
#pragma omp parallel for if (tensor->rows * tensor->cols > PARALLEL_FROM / 8)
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
