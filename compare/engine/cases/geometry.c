#include "cases/geometry.h"

#include <math.h>
#include <quantcheck/decoding.h>

#include "base/base.h"

int64_t block_height(const qc_recipe *recipe) {
    return recipe->direction == QC_COLUMNWISE ? recipe->block_cols : recipe->block_rows;
}

int64_t block_width(const qc_recipe *recipe) {
    return recipe->direction == QC_COLUMNWISE ? recipe->block_rows : recipe->block_cols;
}

static double bits_of_parts(qc_recipe recipe, const char *type, int64_t rows, int64_t cols) {
    recipe.packing = recipe.layout = NULL;
    recipe.pad_rows = 0;
    qc_decoding stored;
    if (qc_plan_decoding(&recipe, type, rows, cols, &stored, NULL) != QC_OK)
        return NAN;
    const qc_tensor *parts[] = {&stored.q, &stored.zero_point, &stored.scale, &stored.global_scale};
    int64_t bits = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        bits +=
            parts[i]->type ? parts[i]->rows * parts[i]->cols * qc_format_bits(qc_format_find(parts[i]->type)) : 0;
    return (double)bits / (double)(rows * cols);
}

double bits_per_element(const qc_recipe *recipe, const char *type, int64_t rows, int64_t cols) {
    if (recipe->formula)
        return bits_of_parts(*recipe, type, rows, cols);
    qc_placement scales = qc_scale_placement(recipe, recipe->direction, rows, cols);
    int64_t scale_bits = scales.rows * scales.cols * qc_format_bits(qc_scale_format(recipe)) +
                         (recipe->global == QC_GLOBAL_NONE ? 0 : 32);
    return qc_format_bits(qc_format_find(recipe->element)) + (double)scale_bits / (double)(rows * cols);
}
