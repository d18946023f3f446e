#include <math.h>
#include <quantcheck/packing.h>

#include "cases/geometry.h"
#include "quantizer/quantizer.h"

/* A larger generated tensor says nothing new. */
#define MOST_GENERATED_ELEMENTS (INT64_C(1) << 23)

static const qc_tensor *either_side(const operands *set, const char *input, const char *output) {
    const operand *item = find_operand(set, output) ? find_operand(set, output) : find_operand(set, input);
    return item ? &item->tensor : NULL;
}

static double sqnr_db(const operand *x, const float *restored) {
    int64_t rows = x->tensor.rows;
    int64_t cols = x->tensor.cols;
    /* Summed by rows and then in order, so that the threads do not change the last digits. */
    double(*energies)[2] = must_allocate((size_t)rows, sizeof *energies);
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

void measure_format_error(const test_case *c, const operands *set, qc_result *result) {
    int64_t elements = case_rows(c) * case_cols(c);
    bool ordinary =
        (same(c->pattern, "normal") || same(c->pattern, "heavy")) && elements <= MOST_GENERATED_ELEMENTS;
    if (elements == 0 || !(ordinary || same(c->pattern, "file")))
        return;
    qc_recipe recipe = case_recipe(c);
    if (recipe.direction == QC_BOTH_DIRECTIONS)
        recipe.direction = QC_ROWWISE;
    /* These decode to something other than the input as it lies. */
    if ((recipe.hadamard && recipe.direction == QC_COLUMNWISE) ||
        (recipe.packing && qc_packing_find(recipe.packing)->transposed_output))
        return;
    qc_tensor restored = qc_dense_tensor(qc_format_find("f32"), allocate_data(elements * 4, &(qc_error){0}),
                                         case_rows(c), case_cols(c));
    qc_call call = {
        sizeof call,
        "dequantize",
        &recipe,
        .in_q = either_side(set, "in.q", "out.q"),
        .in_scale = either_side(set, "in.scale", "out.scale"),
        .in_global_scale = either_side(set, "in.global_scale", "out.global_scale"),
        .in_global_divisor = either_side(set, "in.global_divisor", "in.global_divisor"),
        .in_zero_point = either_side(set, "in.zero_point", "out.zero_point"),
        .out_x = &restored,
    };
    if (restored.data && qc_fast_run(&call, qc_best_isa(), NULL) == QC_OK) {
        result->sqnr_db = sqnr_db(main_input(c, set), restored.data);
        result->bits_per_element = bits_per_element(&recipe, c->input, case_rows(c), case_cols(c));
    }
    free(restored.data);
}
