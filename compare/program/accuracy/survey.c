/* The first pass over a matrix: the amaxes and the energy that a tile alone cannot know. */
#include <math.h>

#include "accuracy/round_trip.h"

typedef struct findings {
    float amax, transformed_amax;
    double energy;
    int64_t nonfinite;
} findings;

/* Against zeros, a row's error is the row itself. */
static error_sums size_of_row(const float *values, const float *zeros, int64_t count) {
    error_sums sums = {0};
    add_errors(&sums, zeros, values, count);
    return sums;
}

static void raise_amaxes(float *amaxes, const float *values, int64_t count) {
#pragma omp critical(amaxes)
    for (int64_t i = 0; i < count; i++)
        amaxes[i] = fmaxf(amaxes[i], fabsf(values[i]));
}

static bool survey_tile(tile *t, void *part, void *context, qc_error *error) {
    (void)context;
    findings *found = part;
    const float *zeros = memset(t->restored, 0, (size_t)t->at.cols * sizeof(float));
    float *row_amax = (float *)t->scales;
    for (int64_t row = 0; row < t->at.rows; row++) {
        float *values = t->values + row * t->stride;
        error_sums size = size_of_row(values, zeros, t->at.cols);
        if (!isfinite(size.largest)) {
            found->nonfinite += drop_nonfinite(values, t->at.cols);
            size = size_of_row(values, zeros, t->at.cols);
        }
        row_amax[row] = size.largest;
        found->amax = fmaxf(found->amax, size.largest);
        found->energy += size.noise;
        if (t->grid->col_amax)
            raise_amaxes(t->grid->col_amax + t->at.col, values, t->at.cols);
    }
    if (t->grid->row_amax)
        raise_amaxes(t->grid->row_amax + t->at.row, row_amax, t->at.rows);
    return !t->grid->wants_transformed_amax || find_transformed_amax(t, &found->transformed_amax, error);
}

static void fold_findings(const void *part, void *context) {
    const findings *more = part;
    findings *all = context;
    all->amax = fmaxf(all->amax, more->amax);
    all->transformed_amax = fmaxf(all->transformed_amax, more->transformed_amax);
    all->energy += more->energy;
    all->nonfinite += more->nonfinite;
}

static bool allocate_amaxes(float **amaxes, int64_t count, qc_error *error) {
    *amaxes = calloc((size_t)count, sizeof(float));
    return *amaxes || FAIL(error, "not enough memory for %" PRId64 " amaxes", count);
}

bool survey_matrix(tiling *grid, qc_error *error) {
    const matrix *of = grid->of;
    if ((grid->wants_row_amax && grid->width < of->cols && !allocate_amaxes(&grid->row_amax, of->rows, error)) ||
        (grid->wants_col_amax && grid->height < of->rows && !allocate_amaxes(&grid->col_amax, of->cols, error)))
        return false;
    findings found = {0};
    bool surveyed = walk_tiles(grid, &(tile_job){survey_tile, fold_findings, sizeof found, &found}, error);
    grid->amax = found.amax;
    grid->transformed_amax = found.transformed_amax;
    grid->energy = found.energy;
    grid->nonfinite = found.nonfinite;
    return surveyed;
}
