/* One tile in a narrow format, with the bits that it would have if its whole matrix were quantized at once. */
#ifndef CODED_H
#define CODED_H

#include "accuracy/error.h"
#include "accuracy/tiles.h"

/* The tensors may reach a little past the tile's window: below it if the window has whole rows, else beside it. */
typedef struct coded_tile {
    qc_recipe recipe;
    qc_tensor codes, scales;
    float global;
} coded_tile;

/* Uses the tile's buffers. `global` is read where the recipe takes its global scale or divisor from the caller. */
bool quantize_tile(tile *t, const qc_recipe *recipe, float global, coded_tile *coded, qc_error *error);

/* Into t->restored. */
bool restore_tile(tile *t, const coded_tile *coded, qc_error *error);

/* Compares t->restored with t->values. */
void add_tile_errors(const tile *t, const coded_tile *coded, error_sums *to);

#endif
