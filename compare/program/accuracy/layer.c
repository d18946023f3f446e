#include "accuracy/layer.h"

#include "accuracy/distributions.h"
#include "accuracy/round_trip.h"

#define GIVEN_TOKENS 128
#define LARGEST_BAND (INT64_C(8) << 20)

/* Whole rows from the middle of a matrix, past the special tokens that open an embedding or a sequence. */
typedef struct band {
    tiling grid;
    tile cells;
    coded_tile coded;
} band;

static tiling band_of(const tiling *whole, int64_t rows) {
    tiling grid = *whole;
    grid.width = round_up(whole->of->cols, whole->unit_cols);
    bool needs_all_rows = whole->wants_col_amax && !whole->col_amax;
    grid.height = min_i64(needs_all_rows ? INT64_MAX : round_up(rows, whole->unit_rows), whole->of->rows);
    return grid;
}

static bool load_band(band *b, qc_error *error) {
    const tiling *grid = &b->grid;
    window at = {grid->of->rows / grid->height / 2 * grid->height, 0, grid->height, grid->of->cols};
    return tile_open(&b->cells, grid, error) && tile_load(&b->cells, at, error);
}

static bool round_trip(band *b, const qc_recipe *recipe, qc_error *error) {
    return round_trip_tile(&b->cells, recipe, &b->coded, error);
}

static void put_difference(json_t *to, const double *wanted, const double *got, int64_t count) {
    double signal = 0;
    double noise = 0;
    for (int64_t i = 0; i < count; i++) {
        signal += wanted[i] * wanted[i];
        noise += (got[i] - wanted[i]) * (got[i] - wanted[i]);
    }
    put_sqnr(to, signal, noise);
}

/* `outputs` has room for three products, and starts with that of the originals. */
static bool measure_recipe(band *x, band *w, const qc_recipe *recipe, const accumulator *sum, double *outputs,
                           json_t *entry, qc_error *error) {
    /* Square blocks are for weights. Activations keep a scale for each token's block. */
    qc_recipe for_tokens = *recipe;
    if (recipe->direction == QC_ROWWISE && recipe->block_rows > 1 && !recipe->formula)
        for_tokens.block_rows = 1;
    if (!round_trip(x, &for_tokens, error) || !round_trip(w, recipe, error))
        return false;
    /* Packed weights meet activations that are not quantized. */
    const float *tokens = recipe->packing ? x->cells.values : x->cells.restored;
    int64_t count = x->cells.at.rows * w->cells.at.rows;
    double *exact = outputs + count;
    double *accumulated = exact + count;
    multiply_exactly(&x->cells, tokens, &w->cells, w->cells.restored, exact);
    if (sum->model->kind == QC_MODEL_EXACT) {
        put_difference(member_object(entry, "layer"), outputs, exact, count);
        return true;
    }
    qc_status status = multiply_on_model(sum, &x->cells, &x->coded, &w->cells, &w->coded, accumulated, error);
    if (status == QC_OK) {
        put_difference(member_object(entry, "layer"), outputs, accumulated, count);
        put_difference(member_object(entry, "accumulator"), exact, accumulated, count);
    }
    return status != QC_FAILED;
}

static bool measure_bands(band *x, band *w, const schemes *list, const accumulator *sum, json_t *errors,
                          qc_error *error) {
    double *outputs = calloc((size_t)(3 * x->grid.height * w->grid.height), sizeof *outputs);
    bool measured = (outputs || FAIL(error, "not enough memory for a layer's outputs")) && load_band(x, error) &&
                    load_band(w, error);
    if (measured)
        multiply_exactly(&x->cells, x->cells.values, &w->cells, w->cells.values, outputs);
    for (size_t i = 0; measured && i < list->count; i++)
        measured = is_variant(list, i) || measure_recipe(x, w, &list->items[i].recipe, sum, outputs,
                                                         member_object(errors, list->items[i].name), error);
    tile_close(&x->cells);
    tile_close(&w->cells);
    free(outputs);
    return measured;
}

static bool feeds(const model_tensor *tensor, const stored_tensor *weight) {
    if (!tensor || !tensor->stored->format || !(tensor->stored->format->uses & QC_USE_INPUT))
        return false;
    qc_shape shape = stored_shape(tensor->stored);
    return tensor->stored->elements > 0 && shape.dims[shape.rank - 1] == weight->shape.dims[weight->shape.rank - 1];
}

const model_tensor *find_activations(const model *activations, const model_tensor *weight) {
    if (weight->stored->shape.rank < 2)
        return NULL;
    const char *name = weight->stored->name;
    int stem = (int)(strlen(name) - (ends_with(name, ".weight") ? strlen(".weight") : 0));
    static const char *const endings[] = {".input", "", ".weight"};
    const model_tensor *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(endings); i++) {
        char *wanted = format_string("%.*s%s", stem, name, endings[i]);
        found = model_find(activations, wanted, NULL);
        free(wanted);
    }
    if (!found && activations->count == 1)
        found = activations->tensors;
    return feeds(found, weight->stored) ? found : NULL;
}

bool measure_layer(const tiling *weights, const schemes *list, const layer_setup *setup, json_t *result,
                   qc_error *error) {
    const model_tensor *source = weights->of->source;
    const model_tensor *given = setup->activations && source ? find_activations(setup->activations, source) : NULL;
    if (!setup->sum.model || (source && source->stored->shape.rank < 2) || (setup->activations && !given))
        return true;
    matrix inputs = given ? stored_matrix(given, given->stored->format, false)
                          : (matrix){SYNTHETIC_TOKENS, weights->of->cols, synthetic_activation};
    tiling tokens;
    if (!plan_tiles(&inputs, list, &tokens, error))
        return false;
    band w = {band_of(weights, LAYER_OUTPUTS)};
    if (max_i64(w.grid.height, GIVEN_TOKENS) * w.grid.width > LARGEST_BAND)
        return true;
    bool measured = survey_matrix(&tokens, error);
    band x = {band_of(&tokens, GIVEN_TOKENS)};
    measured = measured && measure_bands(&x, &w, list, &setup->sum, member_object(result, "errors"), error);
    for (size_t i = 0; i < list->count; i++)
        if (json_object_get(json_object_get(json_object_get(result, "errors"), list->items[i].name), "layer"))
            put_string(result, "activations", given ? "given" : "synthetic");
    free_tiling(&tokens);
    return measured;
}

bool choose_accumulator(layer_setup *setup, const char *name, qc_error *error) {
    return (name && strcasecmp(name, "none") == 0) || parse_accumulator(name ? name : "exact", &setup->sum, error);
}
