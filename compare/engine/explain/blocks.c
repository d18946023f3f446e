#include "explain/blocks.h"

#include "cases/op.h"

block_grid grid_of(const test_case *c, const operands *set, bool second_direction) {
    const qc_recipe *recipe = &c->recipe;
    block_grid grid = {.rows = case_rows(c), .cols = case_cols(c)};
    if (!op_has_key(c->op, "block") || recipe->method == QC_METHOD_DELAYED || recipe->packing ||
        grid.rows * grid.cols == 0)
        return grid;
    /* A fused quantizer's blocks lie over what it quantizes. */
    grid.cols = main_output(set)->is_data ? main_output(set)->tensor.cols : grid.cols;
    /* Scales that are written, if there are any, and else those that are read. */
    for (const operand *item = set->items; item < set->items + set->count; item++)
        if (item->role == ROLE_SCALES && item->second_direction == second_direction &&
            (!grid.scales || item->is_output))
            grid.scales = item;
    grid.columnwise = second_direction || recipe->direction == QC_COLUMNWISE;
    grid.repeated = qc_method_traits_of(recipe->method)->two_level && recipe->block_rows > 1;
    int64_t height = grid.columnwise ? recipe->block_cols : recipe->block_rows;
    int64_t width = grid.columnwise ? recipe->block_rows : recipe->block_cols;
    grid.height = height == QC_WHOLE_AXIS ? grid.rows : height;
    grid.width = width == QC_WHOLE_AXIS ? grid.cols : width;
    grid.down = ceil_div(grid.rows, grid.height);
    grid.across = ceil_div(grid.cols, grid.width);
    if (recipe->method != QC_METHOD_FORMULA || !grid.scales)
        return grid;
    /* A formula's scales need not follow its block. */
    const qc_placement *laid = &grid.scales->placement;
    grid.columnwise = grid.width == 1 && grid.height > 1;
    if ((grid.scales->is_laid_out ? laid->rows * laid->cols : element_count(grid.scales)) !=
        grid.down * grid.across)
        grid.scales = NULL;
    return grid;
}

int64_t block_at(const block_grid *grid, int64_t index) {
    return index / grid->cols / grid->height * grid->across + index % grid->cols / grid->width;
}

int64_t scale_at(const block_grid *grid, int64_t index) {
    int64_t row = index / grid->cols;
    int64_t col = index % grid->cols;
    const qc_placement *placement = &grid->scales->placement;
    if (!placement->layout)
        return block_at(grid, index);
    if (grid->columnwise)
        return qc_offset(placement, grid->repeated ? col : col / grid->width, row / grid->height);
    return qc_offset(placement, grid->repeated ? row : row / grid->height, col / grid->width);
}
