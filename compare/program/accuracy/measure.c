#include "accuracy/measure.h"

#include <math.h>

#include "accuracy/round_trip.h"

typedef struct measuring {
    const schemes *list;
    error_sums *totals; /* one for each recipe, as a tile's part is */
} measuring;

static bool measure_tile(tile *t, void *part, void *context, qc_error *error) {
    const schemes *list = ((const measuring *)context)->list;
    for (size_t i = 0; i < list->count; i++) {
        coded_tile coded;
        if (!round_trip_tile(t, &list->items[i].recipe, &coded, error))
            return FAIL_WITHIN(error, "%s", list->items[i].name);
        add_tile_errors(t, &coded, (error_sums *)part + i);
    }
    return true;
}

static void fold_tile(const void *part, void *context) {
    const measuring *m = context;
    for (size_t i = 0; i < m->list->count; i++)
        fold_errors(&m->totals[i], (const error_sums *)part + i);
}

bool measure_errors(const tiling *grid, const schemes *list, json_t *result, qc_error *error) {
    const matrix *of = grid->of;
    int64_t elements = of->rows * of->cols;
    put_number(result, "rms", sqrt(grid->energy / (double)elements));
    put_number(result, "amax", grid->amax);
    if (grid->nonfinite)
        put_integer(result, "nonfinite", grid->nonfinite);
    measuring m = {list, must_allocate(list->count, sizeof(error_sums))};
    bool measured =
        walk_tiles(grid, &(tile_job){measure_tile, fold_tile, list->count * sizeof(error_sums), &m}, error);
    for (size_t i = 0; measured && i < list->count; i++) {
        json_t *entry = member_object(member_object(result, "errors"), list->items[i].name);
        put_number(entry, "bits", stored_bits(&list->items[i].recipe, of));
        put_errors(entry, &m.totals[i], grid->energy, elements);
        if (!is_variant(list, i))
            put_histogram(entry, &m.totals[i]);
    }
    free(m.totals);
    return measured;
}
