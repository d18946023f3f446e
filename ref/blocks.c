#include "blocks.h"

#include <quantcheck/tensor.h>
#include <quantcheck/traits.h>

#include "bits.h"

/* A block that spans its axis exists even when the axis is empty. */
static int64_t count_blocks(int64_t extent, int64_t block) {
    return block == QC_WHOLE_AXIS ? 1 : ceil_div(extent, block);
}

qc_blocks qc_cut_blocks(const qc_recipe *recipe, qc_direction direction, int64_t rows, int64_t cols) {
    bool columnwise = direction == QC_COLUMNWISE;
    int64_t height = columnwise ? recipe->block_cols : recipe->block_rows;
    int64_t width = columnwise ? recipe->block_rows : recipe->block_cols;
    qc_blocks blocks = {
        .rows = rows,
        .cols = cols,
        .height = height == QC_WHOLE_AXIS ? max_i64(rows, 1) : height,
        .width = width == QC_WHOLE_AXIS ? max_i64(cols, 1) : width,
        .down = count_blocks(rows, height),
        .across = count_blocks(cols, width),
        .columnwise = columnwise,
        .repeated = qc_method_traits_of(recipe->method)->two_level && recipe->block_rows > 1,
    };
    if (columnwise)
        blocks.placement = qc_place(recipe, direction, blocks.repeated ? cols : blocks.across, blocks.down);
    else
        blocks.placement = qc_place(recipe, direction, blocks.repeated ? rows : blocks.down, blocks.across);
    return blocks;
}

qc_span qc_block_rows(const qc_blocks *blocks, int64_t i) {
    return (qc_span){i * blocks->height, min_i64((i + 1) * blocks->height, blocks->rows)};
}

qc_span qc_block_cols(const qc_blocks *blocks, int64_t j) {
    return (qc_span){j * blocks->width, min_i64((j + 1) * blocks->width, blocks->cols)};
}

int64_t qc_scale_offset(const qc_blocks *blocks, int64_t row, int64_t col) {
    int64_t i = row / blocks->height;
    int64_t j = col / blocks->width;
    if (blocks->columnwise)
        return qc_offset(&blocks->placement, blocks->repeated ? col : j, i);
    return qc_offset(&blocks->placement, blocks->repeated ? row : i, j);
}

void qc_store_block_scale(const qc_blocks *blocks, const qc_tensor *scales, const qc_format *format, int64_t i,
                          int64_t j, uint32_t code) {
    qc_span rs = blocks->columnwise ? (qc_span){j, j + 1} : (qc_span){i, i + 1};
    if (blocks->repeated)
        rs = blocks->columnwise ? qc_block_cols(blocks, j) : qc_block_rows(blocks, i);
    for (int64_t r = rs.begin; r < rs.end; r++)
        qc_store(scales, format, 0, qc_offset(&blocks->placement, r, blocks->columnwise ? i : j), code);
}

qc_direction qc_first_direction(const qc_recipe *recipe) {
    return recipe->direction == QC_COLUMNWISE ? QC_COLUMNWISE : QC_ROWWISE;
}

qc_blocks qc_cut_decoding_blocks(const qc_recipe *recipe, int64_t rows, int64_t cols) {
    qc_recipe decoding = *recipe;
    if (recipe->method == QC_METHOD_DELAYED)
        decoding.block_rows = rows / recipe->steps;
    return qc_cut_blocks(&decoding, recipe->direction, rows, cols);
}
