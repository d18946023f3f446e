#include "accuracy/tiles.h"

#include <math.h>

#include "system/process.h"

#define TILE_ELEMENTS (INT64_C(1) << 16)
#define WIDEST_TILE 8192
#define LARGEST_UNIT (1 << 20)
#define TILES_AT_ONCE 512
#define SPARE_COLS 16
#define CACHE_LINE 64

static int64_t common_multiple(int64_t unit, int64_t extent) {
    if (extent > LARGEST_UNIT || unit > LARGEST_UNIT)
        return LARGEST_UNIT + 1;
    int64_t multiple = unit;
    while (extent != QC_WHOLE_AXIS && multiple % extent != 0)
        multiple += unit;
    return multiple;
}

bool plan_tiles(const matrix *of, const schemes *list, tiling *grid, qc_error *error) {
    /* An even width keeps 4-bit codes on their bytes. */
    *grid = (tiling){of, 1, 2};
    bool whole_rows = false;
    for (size_t i = 0; list && i < list->count; i++) {
        int64_t height = block_height(&list->items[i].recipe);
        int64_t width = block_width(&list->items[i].recipe);
        recipe_needs beyond = needs_of(&list->items[i].recipe);
        whole_rows |= beyond.whole_rows;
        grid->wants_transformed_amax |= beyond.transform;
        grid->unit_rows = common_multiple(grid->unit_rows, beyond.transform ? QC_HADAMARD_LENGTH : 1);
        grid->unit_rows = common_multiple(grid->unit_rows, height);
        grid->unit_cols = common_multiple(grid->unit_cols, width);
        grid->wants_row_amax |= width == QC_WHOLE_AXIS && height != QC_WHOLE_AXIS;
        grid->wants_col_amax |= height == QC_WHOLE_AXIS && width != QC_WHOLE_AXIS;
        if (grid->unit_rows > LARGEST_UNIT / grid->unit_cols)
            return FAIL(error,
                        "the recipes' blocks only line up on more than %d elements; choose fewer, or smaller",
                        LARGEST_UNIT);
    }
    int64_t widest =
        whole_rows ? of->cols : min_i64(WIDEST_TILE, 2 * TILE_ELEMENTS / min_i64(grid->unit_rows, of->rows));
    grid->width = round_up(ceil_div(of->cols, ceil_div(of->cols, max_i64(widest, 1))), grid->unit_cols);
    grid->height = min_i64(max_i64(TILE_ELEMENTS / grid->width / grid->unit_rows, 1) * grid->unit_rows, of->rows);
    return true;
}

void free_tiling(tiling *grid) {
    free(grid->row_amax);
    free(grid->col_amax);
}

/* Not allocate_data: each of glibc's aligned blocks leaves a scrap behind, and the heap grows with every tensor. */
bool tile_open(tile *t, const tiling *grid, qc_error *error) {
    *t = (tile){grid, .stride = grid->width + SPARE_COLS};
    int64_t elements = round_up((grid->height + 1) * t->stride, CACHE_LINE);
    size_t bytes = (size_t)elements * (3 * sizeof(float) + 1 + RAW_BYTES) + CACHE_LINE;
    if (!(t->memory = malloc(bytes)))
        return FAIL(error, "not enough memory for %zu bytes", bytes);
    t->values = (float *)((char *)t->memory + -(uintptr_t)t->memory % CACHE_LINE);
    t->restored = t->values + elements;
    t->scales = (uint8_t *)(t->restored + elements);
    t->codes = t->scales + elements * (int64_t)sizeof(float);
    t->scratch = t->codes + elements;
    return true;
}

void tile_close(tile *t) {
    free(t->memory);
}

void narrow_values(const float *values, int64_t count, const qc_format *type, void *to) {
    if (qc_format_bits(type) == 32) {
        memcpy(to, values, (size_t)count * sizeof *values);
        return;
    }
    bool is_bf16 = type->exponent_bits == 8;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = bits_of(values[i]);
        bool is_exact = is_bf16 && (bits & 0xFFFF) == 0;
        ((uint16_t *)to)[i] =
            (uint16_t)(is_exact ? bits >> 16
                                : qc_encode(type, values[i], QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0));
    }
}

int64_t drop_nonfinite(float *values, int64_t count) {
    int64_t dropped = 0;
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i])) {
            values[i] = 0;
            dropped++;
        }
    return dropped;
}

bool tile_load(tile *t, window at, qc_error *error) {
    t->at = at;
    if (!read_values(t->grid->of, at, t->scratch, t->values, t->stride, error))
        return false;
    for (int64_t row = 0; t->grid->nonfinite && row < at.rows; row++)
        drop_nonfinite(t->values + row * t->stride, at.cols);
    return true;
}

static window window_of(const tiling *grid, int64_t index) {
    int64_t across = ceil_div(grid->of->cols, grid->width);
    int64_t row = index / across * grid->height;
    int64_t col = index % across * grid->width;
    return (window){row, col, min_i64(grid->height, grid->of->rows - row),
                    min_i64(grid->width, grid->of->cols - col)};
}

static bool visit_tiles(const tiling *grid, const tile_job *job, int64_t first, int64_t count, char *parts,
                        qc_error *error) {
    bool visited = true;
#pragma omp parallel if (count > 1)
    {
        tile t = {0};
        qc_error why;
        bool fine = true;
#pragma omp for schedule(dynamic) nowait
        for (int64_t i = 0; i < count; i++)
            fine = fine && (t.grid || tile_open(&t, grid, &why)) &&
                   tile_load(&t, window_of(grid, first + i), &why) &&
                   job->visit(&t, parts + (size_t)i * job->part_bytes, job->context, &why);
        tile_close(&t);
#pragma omp critical
        if (!fine) {
            visited = false;
            *error = why;
        }
    }
    return visited;
}

bool walk_tiles(const tiling *grid, const tile_job *job, qc_error *error) {
    int64_t total = ceil_div(grid->of->rows, grid->height) * ceil_div(grid->of->cols, grid->width);
    bool walked = true;
    for (int64_t first = 0; walked && first < total; first += TILES_AT_ONCE) {
        int64_t count = min_i64(TILES_AT_ONCE, total - first);
        char *parts = must_allocate((size_t)count, job->part_bytes);
        walked =
            was_interrupted() ? FAIL(error, "interrupted") : visit_tiles(grid, job, first, count, parts, error);
        for (int64_t i = 0; walked && i < count; i++)
            job->fold(parts + (size_t)i * job->part_bytes, job->context);
        free(parts);
    }
    return walked;
}
