/* How a recipe cuts a tensor into blocks. */
#ifndef QC_BLOCKS_H
#define QC_BLOCKS_H

#include <quantcheck/recipe.h>

typedef struct qc_span {
    int64_t begin, end;
} qc_span;

/* In the data's own rows and columns, whichever direction is quantized. */
typedef struct qc_blocks {
    int64_t rows, cols;    /* of the data */
    int64_t height, width; /* of a whole block */
    int64_t down, across;  /* how many blocks there are */
    bool columnwise;
    bool repeated; /* a 2-D NVFP4 block stores its scale once for each value of r that it covers */
    qc_placement placement;
} qc_blocks;

qc_blocks qc_cut_blocks(const qc_recipe *recipe, qc_direction direction, int64_t rows, int64_t cols);

/* The same in the recipe's one direction, with each step of delayed scaling as a block. */
qc_blocks qc_cut_decoding_blocks(const qc_recipe *recipe, int64_t rows, int64_t cols);

qc_span qc_block_rows(const qc_blocks *blocks, int64_t i);
qc_span qc_block_cols(const qc_blocks *blocks, int64_t j);

/* Where the scale of one element lies. */
int64_t qc_scale_offset(const qc_blocks *blocks, int64_t row, int64_t col);

/* Stores the scale of block (i, j) in each of its places. */
void qc_store_block_scale(const qc_blocks *blocks, const qc_tensor *scales, const qc_format *format, int64_t i,
                          int64_t j, uint32_t code);

/* The direction of out_q and out_scale. */
qc_direction qc_first_direction(const qc_recipe *recipe);

#endif
