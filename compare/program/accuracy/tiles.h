/* Walking a matrix of any size in tiles that fit the cache and split no block. */
#ifndef TILES_H
#define TILES_H

#include "accuracy/needs.h"
#include "accuracy/schemes.h"
#include "files/matrix.h"

typedef struct tiling {
    const matrix *of;
    int64_t unit_rows, unit_cols; /* multiples of every block's size */
    int64_t height, width;
    bool wants_row_amax, wants_col_amax, wants_transformed_amax;

    /* What survey_matrix finds. After it, tiles hold zeros in place of NaN and Inf. */
    float amax, transformed_amax;
    double energy;
    int64_t nonfinite;
    float *row_amax, *col_amax; /* only where a block spans an axis that tiles cut */
} tiling;

/* One thread's memory. The buffers have room for a row and a block of columns beyond the window. */
typedef struct tile {
    const tiling *grid;
    window at;
    int64_t stride; /* of `values` and `restored`, in elements */
    float *values, *restored;
    uint8_t *codes, *scales, *scratch;
    void *memory;
} tile;

/* `list` may be NULL. The matrix must have an element. */
bool plan_tiles(const matrix *of, const schemes *list, tiling *grid, qc_error *error);
bool survey_matrix(tiling *grid, qc_error *error);
void free_tiling(tiling *grid);

/* Close a tile whether or not it opened. */
bool tile_open(tile *t, const tiling *grid, qc_error *error);
bool tile_load(tile *t, window at, qc_error *error);
void tile_close(tile *t);

typedef struct tile_job {
    /* Runs on any thread. `part` starts as zeros. */
    bool (*visit)(tile *t, void *part, void *context, qc_error *error);
    /* Runs in the order of the tiles, so the threads change no digit. */
    void (*fold)(const void *part, void *context);
    size_t part_bytes;
    void *context;
} tile_job;

/* Stops, and fails, at Ctrl-C. */
bool walk_tiles(const tiling *grid, const tile_job *job, qc_error *error);

/* Rounds values to f32, bf16 or f16, and stores them densely. */
void narrow_values(const float *values, int64_t count, const qc_format *type, void *to);

/* Makes each NaN and Inf zero, and counts them. */
int64_t drop_nonfinite(float *values, int64_t count);

#endif
