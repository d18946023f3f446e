#include "cases/geometry.h"

int64_t block_height(const qc_recipe *recipe) {
    return recipe->direction == QC_COLUMNWISE ? recipe->block_cols : recipe->block_rows;
}

int64_t block_width(const qc_recipe *recipe) {
    return recipe->direction == QC_COLUMNWISE ? recipe->block_rows : recipe->block_cols;
}

double bits_per_element(const qc_recipe *recipe, int64_t rows, int64_t cols) {
    qc_placement scales = qc_scale_placement(recipe, recipe->direction, rows, cols);
    int64_t scale_bits = scales.rows * scales.cols * qc_format_bits(qc_scale_format(recipe)) +
                         (recipe->global == QC_GLOBAL_NONE ? 0 : 32);
    return qc_format_bits(qc_format_find(recipe->element)) + (double)scale_bits / (double)(rows * cols);
}
