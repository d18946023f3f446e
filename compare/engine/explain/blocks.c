#include "explain/blocks.h"

#include "ops/op.h"

int64_t element_count(const operand *item) {
    return item->tensor.rows * item->tensor.cols;
}

uint32_t code_of(const operand *item, int64_t index) {
    return qc_load(&item->tensor, item->format, index / item->tensor.cols, index % item->tensor.cols);
}

void put_code_at(const operand *item, int64_t index, uint32_t code) {
    qc_store(&item->tensor, item->format, index / item->tensor.cols, index % item->tensor.cols, code);
}

float value_of(const operand *item, int64_t index) {
    return qc_decode(item->format, code_of(item, index));
}

uint32_t nearest_code(const qc_format *format, float value) {
    return qc_encode(format, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0);
}

float rounded_to(const qc_format *format, float value) {
    return qc_decode(format, nearest_code(format, value));
}

block_grid grid_of(const test_case *c, const operands *set, bool second_direction) {
    const qc_recipe *recipe = &c->recipe;
    block_grid grid = {.rows = case_rows(c), .cols = case_cols(c)};
    if (!op_has_key(c->op, "block") || recipe->method == QC_METHOD_DELAYED || grid.rows * grid.cols == 0)
        return grid;
    bool given = c->op == &dequantize_op || recipe->method == QC_METHOD_GIVEN;
    grid.scales = find_operand(set, second_direction ? "out.scale_columnwise" : given ? "in.scale" : "out.scale");
    grid.columnwise = second_direction || recipe->direction == QC_COLUMNWISE;
    grid.repeated = recipe->method >= QC_METHOD_NV_TE && recipe->block_rows > 1;
    int64_t height = grid.columnwise ? recipe->block_cols : recipe->block_rows;
    int64_t width = grid.columnwise ? recipe->block_rows : recipe->block_cols;
    grid.height = height == QC_WHOLE_AXIS ? grid.rows : height;
    grid.width = width == QC_WHOLE_AXIS ? grid.cols : width;
    grid.down = ceil_div(grid.rows, grid.height);
    grid.across = ceil_div(grid.cols, grid.width);
    return grid;
}

int64_t block_at(const block_grid *grid, int64_t index) {
    return index / grid->cols / grid->height * grid->across + index % grid->cols / grid->width;
}

int64_t scale_at(const block_grid *grid, int64_t index) {
    int64_t row = index / grid->cols;
    int64_t col = index % grid->cols;
    const qc_placement *placement = &grid->scales->placement;
    if (grid->columnwise)
        return qc_offset(placement, grid->repeated ? col : col / grid->width, row / grid->height);
    return qc_offset(placement, grid->repeated ? row : row / grid->height, col / grid->width);
}
