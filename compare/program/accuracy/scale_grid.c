/* What one scale of a checkpoint's weight covers, and the shape that its scales then have. */
#include "accuracy/checkpoint.h"

#define USUAL_BLOCK 128
#define MX_BLOCK 32

qc_shape scale_shape(const quantized_weight *w) {
    qc_shape shape = w->shape;
    const int64_t block[2] = {w->recipe.block_cols, w->recipe.block_rows};
    if (block[1] == QC_WHOLE_AXIS)
        return (qc_shape){1, {1}};
    for (int i = 0; i < 2 && i < shape.rank; i++) {
        int64_t *extent = &shape.dims[shape.rank - 1 - i];
        *extent = block[i] == QC_WHOLE_AXIS ? 1 : ceil_div(*extent, block[i]);
    }
    return shape;
}

/* Axes of length 1 change no element's place. */
static qc_shape squeezed(const qc_shape *shape) {
    qc_shape rest = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            rest.dims[rest.rank++] = shape->dims[axis];
    return rest;
}

bool has_same_places(const stored_tensor *tensor, const qc_shape *wanted) {
    qc_shape a = squeezed(&tensor->shape);
    qc_shape b = squeezed(wanted);
    return a.rank == b.rank && memcmp(a.dims, b.dims, sizeof a.dims) == 0;
}

static bool try_block(quantized_weight *w, int64_t rows, int64_t cols) {
    w->recipe.block_rows = rows;
    w->recipe.block_cols = cols;
    qc_shape wanted = scale_shape(w);
    return w->scales && has_same_places(w->scales->stored, &wanted);
}

/* Not every grid that divides the weight: scales that were cut short or transposed would then pass as another. */
static bool try_known_blocks(quantized_weight *w) {
    static const int64_t blocks[][2] = {{QC_WHOLE_AXIS, QC_WHOLE_AXIS},
                                        {1, QC_WHOLE_AXIS},
                                        {1, 128},
                                        {128, 128},
                                        {1, 32},
                                        {1, 64},
                                        {1, 16},
                                        {64, 64},
                                        {32, 32},
                                        {16, 16}};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (try_block(w, blocks[i][0], blocks[i][1]))
            return true;
    bool has_experts = w->shape.rank > 2 && w->shape.dims[w->shape.rank - 2] > 0;
    return has_experts && try_block(w, w->shape.dims[w->shape.rank - 2], QC_WHOLE_AXIS);
}

void infer_block(bool is_usually_square, quantized_weight *w) {
    const int64_t *stated = w->codes->block;
    bool found = (stated[0] && try_block(w, stated[0], stated[1])) ||
                 (is_usually_square && try_block(w, USUAL_BLOCK, USUAL_BLOCK)) || try_known_blocks(w);
    if (!found)
        try_block(w, stated[0] ? stated[0] : USUAL_BLOCK, stated[0] ? stated[1] : USUAL_BLOCK);
    else if (w->recipe.block_rows == 1 && w->recipe.block_cols == MX_BLOCK &&
             (same(w->scales->stored->dtype, "U8") || same(w->scales->stored->dtype, "F8_E8M0"))) {
        const char *element = w->recipe.element;
        w->recipe = *qc_recipe_find("mx");
        w->recipe.element = element;
    }
}
