#include "judge/format_error.h"

#include <math.h>
#include <quantcheck/fast.h>

#include "cases/geometry.h"
#include "ops/op.h"

/* A larger generated tensor says nothing new. */
#define MOST_GENERATED_ELEMENTS (INT64_C(1) << 23)

char *scheme_name(const test_case *c) {
    static const char *const about_data[] = {"shape=", "pattern=", "seed=", "tensor=", "chunk=", "input=bf16"};
    char *id = case_id(c);
    strings pairs = split(strchr(id, ':') + 1, ',');
    text name = {0};
    for (size_t i = 0; i < pairs.count; i++) {
        const char *pair = pairs.items[i];
        bool shown = true;
        for (size_t n = 0; n < COUNT_OF(about_data); n++)
            shown &= !starts_with(pair, about_data[n]);
        bool speaks_for_itself = starts_with(pair, "recipe=") || starts_with(pair, "element=");
        if (shown)
            text_printf(&name, "%s%s", name.length ? " " : "", speaks_for_itself ? strchr(pair, '=') + 1 : pair);
    }
    strings_free(&pairs);
    free(id);
    return text_release(&name);
}

static const qc_tensor *either_side(const operands *set, const char *input, const char *output) {
    const operand *item = find_operand(set, output) ? find_operand(set, output) : find_operand(set, input);
    return item ? &item->tensor : NULL;
}

static double sqnr_db(const operand *x, const float *restored) {
    int64_t rows = x->tensor.rows;
    int64_t cols = x->tensor.cols;
    /* Summed by rows and then in order, so that the threads do not change the last digits. */
    double(*energies)[2] = calloc((size_t)rows, sizeof *energies);
    if (!energies)
        return NAN;
#pragma omp parallel for if (rows * cols > PARALLEL_FROM / 8)
    for (int64_t row = 0; row < rows; row++)
        for (int64_t col = 0; col < cols; col++) {
            double value = qc_decode(x->format, qc_load(&x->tensor, x->format, row, col));
            double noise = restored[row * cols + col] - value;
            energies[row][0] += value * value;
            energies[row][1] += noise * noise;
        }
    for (int64_t row = 1; row < rows; row++) {
        energies[0][0] += energies[row][0];
        energies[0][1] += energies[row][1];
    }
    double ratio = energies[0][0] / energies[0][1];
    free(energies);
    return 10 * log10(ratio);
}

void record_format_error(const test_case *c, const operands *want, json_t *result) {
    int64_t elements = case_rows(c) * case_cols(c);
    bool ordinary =
        (same(c->pattern, "normal") || same(c->pattern, "heavy")) && elements <= MOST_GENERATED_ELEMENTS;
    if (c->op != &quantize_op || elements == 0 || !(ordinary || same(c->pattern, "file")))
        return;
    qc_recipe recipe = c->recipe;
    if (recipe.direction == QC_BOTH_DIRECTIONS)
        recipe.direction = QC_ROWWISE;
    qc_tensor restored = qc_dense_tensor(qc_format_find("f32"), allocate_data(elements * 4, &(qc_error){0}),
                                         case_rows(c), case_cols(c));
    qc_call call = {
        sizeof call,
        "dequantize",
        &recipe,
        .in_q = either_side(want, "in.q", "out.q"),
        .in_scale = either_side(want, "in.scale", "out.scale"),
        .in_global_scale = either_side(want, "in.global_scale", "out.global_scale"),
        .in_global_divisor = either_side(want, "in.global_divisor", "in.global_divisor"),
        .out_x = &restored,
    };
    if (restored.data && qc_fast_run(&call, qc_best_isa(), NULL) == QC_OK) {
        put_number(result, "sqnr_db", sqnr_db(&want->items[0], restored.data));
        put_number(result, "bits", bits_per_element(&recipe, case_rows(c), case_cols(c)));
    }
    free(restored.data);
}
