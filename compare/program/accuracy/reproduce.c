/* A quantized weight against its original: the real error, and a search for the recipe that gives the same bytes.
 */
#include <quantcheck/fast.h>

#include "accuracy/int4.h"
#include "accuracy/reproduce.h"

typedef struct search {
    const quantized_weight *weight;
    matrix codes, scales;
    float global;
    schemes candidates;
    comparison found;
    double signal;
} search;

static int64_t block_index(int64_t place, int64_t block) {
    return block == QC_WHOLE_AXIS ? 0 : place / block;
}

static window scales_under(const qc_recipe *recipe, window at) {
    qc_tensor shape = qc_scale_tensor(recipe, QC_ROWWISE, at.rows, at.cols);
    return (window){block_index(at.row, recipe->block_rows), block_index(at.col, recipe->block_cols), shape.rows,
                    shape.cols};
}

static bool read_stored(const search *s, const tile *t, coded_tile *stored, qc_error *error) {
    const qc_recipe *recipe = &s->weight->recipe;
    window at = t->at;
    *stored = (coded_tile){*recipe, qc_dense_tensor(s->codes.format, NULL, at.rows, at.cols),
                           qc_scale_tensor(recipe, QC_ROWWISE, at.rows, at.cols), s->global};
    qc_tensor *codes = &stored->codes;
    qc_tensor *scales = &stored->scales;
    window of_codes = {at.row, qc_row_bytes(s->codes.format, at.col), at.rows, codes->stride};
    window of_scales = scales_under(recipe, at);
    codes->data = must_resize(NULL, (size_t)codes->rows, (size_t)codes->stride);
    scales->data = must_resize(NULL, (size_t)scales->rows, (size_t)scales->stride);
    return read_raw(&s->codes, of_codes, codes->data, error) &&
           (same(scales->type, "f32")
                ? read_values(&s->scales, of_scales, t->scratch, scales->data, scales->cols, error)
                : read_raw(&s->scales, of_scales, scales->data, error));
}

/* Tells scales that were chosen another way from codes that are not simply the nearest. */
static bool round_under_stored_scales(const search *s, tile *t, const coded_tile *stored, differences *to,
                                      qc_error *error) {
    window at = scales_under(&stored->recipe, t->at);
    float *factors = (float *)t->scales;
    if (!read_values(&s->scales, at, t->scratch, factors, at.cols, error))
        return false;
    for (int64_t i = 0; i < at.rows * at.cols; i++)
        factors[i] = stored->recipe.global == QC_GLOBAL_DIVISOR ? factors[i] / s->global : factors[i] * s->global;
    coded_tile made = *stored;
    made.recipe.method = QC_METHOD_GIVEN;
    made.recipe.global = QC_GLOBAL_NONE;
    made.recipe.element_order = QC_ORDER_DIVIDE;
    made.codes.data = t->codes;
    qc_tensor x = {sizeof x, "f32", t->values, t->at.rows, t->at.cols, t->stride * 4};
    qc_tensor scales = qc_dense_tensor(qc_format_find("f32"), factors, at.rows, at.cols);
    qc_call call = {sizeof call, "quantize", &made.recipe, .in_x = &x, .in_scale = &scales, .out_q = &made.codes};
    if (qc_fast_run(&call, qc_best_isa(), error) != QC_OK)
        return false;
    count_differences(t, stored, &made, to);
    return true;
}

static bool search_tile(tile *t, void *part, void *context, qc_error *error) {
    const search *s = context;
    comparison *found = part;
    coded_tile stored;
    bool searched = read_stored(s, t, &stored, error) && restore_tile(t, &stored, error) &&
                    round_under_stored_scales(s, t, &stored, &found->not_nearest, error);
    if (searched)
        add_tile_errors(t, &stored, &found->errors);
    for (size_t i = 0; searched && i < s->candidates.count; i++) {
        coded_tile made;
        searched = quantize_tile(t, &s->candidates.items[i].recipe, s->global, &made, error);
        if (searched)
            count_differences(t, &stored, &made, &found->of[i]);
    }
    free(stored.codes.data);
    free(stored.scales.data);
    return searched;
}

void fold_comparison(comparison *all, const comparison *more) {
    fold_errors(&all->errors, &more->errors);
    all->not_nearest.codes += more->not_nearest.codes;
    for (size_t i = 0; i < MOST_CANDIDATES; i++) {
        all->of[i].scales += more->of[i].scales;
        all->of[i].codes += more->of[i].codes;
        all->of[i].zero_signs += more->of[i].zero_signs;
    }
}

static void fold_tile(const void *part, void *context) {
    fold_comparison(&((search *)context)->found, part);
}

static bool run_search(search *s, const model_tensor *original, bool transposed, qc_error *error) {
    matrix values = stored_matrix(original, original->stored->format, transposed);
    tiling grid;
    s->found = (comparison){0};
    bool searched = plan_tiles(&values, &s->candidates, &grid, error) && survey_matrix(&grid, error) &&
                    walk_tiles(&grid, &(tile_job){search_tile, fold_tile, sizeof(comparison), s}, error);
    s->signal = grid.energy;
    free_tiling(&grid);
    return searched;
}

void record_comparison(const comparison *found, const schemes *candidates, double signal, int64_t scale_count,
                       json_t *result) {
    int64_t elements = get_integer(result, "elements");
    put_errors(result, &found->errors, signal, elements);
    const differences *of = found->of;
    size_t best = 0;
    for (size_t i = 1; i < candidates->count; i++) {
        int64_t gain = of[best].codes + of[best].scales - of[i].codes - of[i].scales;
        best = gain > 0 || (gain == 0 && of[i].zero_signs < of[best].zero_signs) ? i : best;
    }
    bool reproduced = of[best].codes + of[best].scales == 0;
    for (size_t i = 0; reproduced && i < candidates->count; i++)
        if (memcmp(&of[i], &of[best], sizeof *of) == 0)
            json_array_append_new(member_array(result, "reproduced_by"), json_string(candidates->items[i].name));
    put_string(result, "closest", candidates->items[best].name);
    put_integer(result, "scales", scale_count);
    put_integer(result, "differing_scales", of[best].scales);
    put_integer(result, "differing_codes", of[best].codes);
    put_integer(result, "codes_not_nearest", found->not_nearest.codes);
    put_integer(result, "differing_zero_signs", of[best].zero_signs);
}

/* One expert may have been saved without an axis of its own. */
static bool has_shape(const stored_tensor *tensor, qc_shape shape, bool transposed) {
    for (int back = 1; back <= tensor->shape.rank || back <= shape.rank; back++) {
        int axis = shape.rank - (transposed && back <= 2 ? 3 - back : back);
        int64_t has = back <= tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - back] : 1;
        if (has != (axis >= 0 ? shape.dims[axis] : 1))
            return false;
    }
    return !transposed || tensor->shape.rank >= 2;
}

static const char *why_not(const quantized_weight *w, const model_tensor *original) {
    if (!original)
        return "the originals have no tensor of this name";
    const stored_tensor *stored = original->stored;
    if (!stored->format || !(stored->format->uses & QC_USE_INPUT))
        return "its original is not f32, bf16 or f16";
    if (!has_shape(stored, w->shape, false) && !has_shape(stored, w->shape, true))
        return "its original has another shape";
    if (w->recipe.block_rows > 1 && w->recipe.block_cols == QC_WHOLE_AXIS)
        return "no recipe has one scale for each expert";
    int64_t height = max_i64(w->recipe.block_rows, 1);
    return w->shape.rank > 2 && w->shape.dims[w->shape.rank - 2] % height ? "its experts end inside a block" : NULL;
}

/* Transformers keeps gpt-oss's experts transposed. Where they are square, only the error tells. */
static bool search_either_way(search *s, const model_tensor *original, qc_error *error) {
    const quantized_weight *w = s->weight;
    bool straight = has_shape(original->stored, w->shape, false);
    if (!run_search(s, original, !straight, error))
        return false;
    if (!straight || !w->may_be_transposed || !has_shape(original->stored, w->shape, true))
        return true;
    comparison first = s->found;
    bool searched = run_search(s, original, true, error);
    if (first.errors.noise <= s->found.errors.noise)
        s->found = first;
    return searched;
}

bool compare_with_original(const quantized_weight *w, const model *originals, json_t *result, qc_error *error) {
    const model_tensor *original = model_find(originals, w->original_name, NULL);
    if (!original) {
        char *name = format_string("%s.weight", w->original_name);
        original = model_find(originals, name, NULL);
        free(name);
    }
    const char *obstacle = why_not(w, original);
    if (obstacle) {
        put_string(result, "no_original", obstacle);
        return true;
    }
    if (w->recipe.packing)
        return compare_int4(w, original, result, error);
    search s = {w, codes_matrix(w), scales_matrix(w)};
    bool compared = read_global(w, &s.global, error) && list_candidates(&w->recipe, &s.candidates, error) &&
                    search_either_way(&s, original, error);
    if (compared)
        record_comparison(&s.found, &s.candidates, s.signal, s.scales.rows * s.scales.cols, result);
    schemes_free(&s.candidates);
    return compared;
}
