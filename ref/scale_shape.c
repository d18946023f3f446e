/* The shapes of scale tensors. */
#include <quantcheck/tensor.h>

#include "bits.h"
#include "blocks.h"
#include "error.h"

qc_placement qc_scale_placement(const qc_recipe *recipe, qc_direction direction, int64_t rows, int64_t cols) {
    return qc_cut_blocks(recipe, direction, rows, cols).placement;
}

qc_tensor qc_scale_tensor(const qc_recipe *recipe, qc_direction direction, int64_t rows, int64_t cols) {
    const qc_format *format = qc_scale_format(recipe);
    if (recipe->method == QC_METHOD_DELAYED)
        return qc_dense_tensor(format, NULL, recipe->steps, 1);
    qc_placement placement = qc_scale_placement(recipe, direction, rows, cols);
    if (recipe->layout)
        return qc_dense_tensor(format, NULL, 1, placement.padded_rows * placement.padded_cols);
    if (direction == QC_COLUMNWISE)
        return qc_dense_tensor(format, NULL, placement.cols, placement.rows);
    return qc_dense_tensor(format, NULL, placement.rows, placement.cols);
}

static qc_status check_shape(const qc_shape *shape, qc_error *error) {
    if (shape->rank < 1 || shape->rank > QC_MAX_RANK)
        return REFUSE(error, "a shape has 1 to %d dimensions", QC_MAX_RANK);
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 0 || __builtin_mul_overflow(count, max_i64(shape->dims[i], 1), &count) ||
            count > QC_MAX_EXTENT)
            return REFUSE(error, "the shape has a negative dimension, or more than 2^48 elements");
    return QC_OK;
}

qc_status qc_scale_shape(const qc_recipe *recipe, qc_direction direction, const qc_shape *data, bool padded,
                         qc_shape *scales, qc_error *error) {
    TRY(check_shape(data, error));
    if (recipe)
        TRY(qc_check_recipe(recipe, error));
    if (direction != QC_ROWWISE && direction != QC_COLUMNWISE)
        return REFUSE(error, "a scale shape belongs to one direction");
    if (!recipe || (recipe->block_rows == QC_WHOLE_AXIS && recipe->block_cols == QC_WHOLE_AXIS)) {
        *scales = (qc_shape){1, {1}};
        return QC_OK;
    }

    int64_t batches = 1;
    for (int i = 0; i < data->rank - 2; i++)
        batches *= data->dims[i];
    int64_t rows = batches * (data->rank > 1 ? data->dims[data->rank - 2] : 1);
    qc_recipe tiled = *recipe;
    tiled.layout = padded ? "128x4" : NULL;
    tiled.pad_rows = 0;
    qc_placement placement = qc_scale_placement(&tiled, direction, rows, data->dims[data->rank - 1]);
    int64_t down = direction == QC_COLUMNWISE ? placement.padded_cols : placement.padded_rows;
    int64_t across = direction == QC_COLUMNWISE ? placement.padded_rows : placement.padded_cols;

    if (data->rank <= 2 || batches == 0 || down % batches != 0) {
        *scales = (qc_shape){2, {down, across}};
        return QC_OK;
    }
    *scales = *data;
    scales->dims[data->rank - 2] = down / batches;
    scales->dims[data->rank - 1] = across;
    return QC_OK;
}
