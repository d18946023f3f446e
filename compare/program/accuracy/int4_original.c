/* An INT4 weight against its original: the real error, and how far compressed-tensors' quantizers are from its
 * bytes. Codes and zero points are compared as 0 to 15, whichever way they are stored. */
#include <math.h>
#include <quantcheck/fast.h>
#include <quantcheck/formula.h>

#include "accuracy/int4.h"
#include "accuracy/reproduce.h"

#define TILE_ELEMENTS (1 << 20)
#define TALLEST_TILE 256
#define MIDDLE 8
#define TOP 15

static const char *const quantizers[] = {"ct-int4", "ct-int4-asym"};

typedef struct search {
    const quantized_weight *weight;
    qc_packing packing;
    const int32_t *column_groups;
    const qc_format *type; /* of the scales */
    schemes candidates;
    comparison found;
} search;

/* Some whole rows of a weight, unpacked. */
typedef struct rows {
    qc_tensor codes, zero_points, scales, spare;
    void *memory;
} rows;

static bool allocate_rows(const search *s, window at, const char *code_type, const qc_format *scale_type, rows *r,
                          qc_error *error) {
    const qc_format *of_codes = qc_format_find(code_type);
    int64_t groups = int4_groups(s->weight);
    *r = (rows){qc_dense_tensor(of_codes, NULL, at.rows, at.cols), qc_dense_tensor(of_codes, NULL, at.rows, groups),
                qc_dense_tensor(scale_type, NULL, at.rows, groups),
                qc_dense_tensor(s->type, NULL, at.rows, at.cols)};
    qc_tensor *parts[] = {&r->scales, &r->spare, &r->codes, &r->zero_points};
    int64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        bytes += at.rows * parts[i]->stride;
    char *next = r->memory = calloc((size_t)bytes, 1);
    for (size_t i = 0; next && i < COUNT_OF(parts); next += at.rows * parts[i++]->stride)
        parts[i]->data = next;
    return r->memory || FAIL(error, "not enough memory for %" PRId64 " bytes", bytes);
}

static matrix matrix_of(const model_tensor *tensor, qc_tensor shape) {
    matrix m = stored_matrix(tensor, tensor->stored->format, false);
    m.rows = shape.rows;
    m.cols = shape.cols;
    return m;
}

static bool read_nibbles(const search *s, const tile *t, const model_tensor *from, const qc_nibbles *nibbles,
                         const qc_tensor *to, qc_error *error) {
    matrix stored = matrix_of(from, qc_word_tensor(nibbles, s->weight->shape.dims[0], to->cols));
    qc_tensor before = qc_word_tensor(nibbles, t->at.row, to->cols);
    qc_tensor words = qc_word_tensor(nibbles, to->rows, to->cols);
    window at = {nibbles->transposed ? 0 : before.rows, nibbles->transposed ? before.cols : 0, words.rows,
                 words.cols};
    words.data = t->scratch;
    if (!read_raw(&stored, at, words.data, error))
        return false;
    qc_unpack(nibbles, &words, to);
    return true;
}

static bool read_scales(const search *s, const tile *t, const qc_tensor *to, qc_error *error) {
    int64_t all = s->weight->shape.dims[0];
    bool transposed = s->packing.transposed_scales;
    matrix stored = matrix_of(
        s->weight->scales, (qc_tensor){.rows = transposed ? to->cols : all, .cols = transposed ? all : to->cols});
    window at =
        transposed ? (window){0, t->at.row, to->cols, to->rows} : (window){t->at.row, 0, to->rows, to->cols};
    float *values = (float *)t->scales;
    if (!read_values(&stored, at, t->scratch, values, at.cols, error))
        return false;
    for (int64_t i = 0; i < to->rows * to->cols; i++)
        ((float *)to->data)[i] = values[transposed ? i % to->cols * to->rows + i / to->cols : i];
    return true;
}

static bool read_rows(const search *s, const tile *t, rows *r, qc_error *error) {
    const quantized_weight *w = s->weight;
    memset(r->zero_points.data, MIDDLE, (size_t)(r->zero_points.rows * r->zero_points.stride));
    return read_nibbles(s, t, w->codes, &s->packing.codes, &r->codes, error) &&
           read_scales(s, t, &r->scales, error) &&
           (!w->zero_points || read_nibbles(s, t, w->zero_points, &s->packing.zero_points, &r->zero_points, error));
}

static const void *row_of(const qc_tensor *tensor, int64_t row) {
    return (const char *)tensor->data + row * tensor->stride;
}

static void add_real_errors(const search *s, tile *t, const rows *stored, comparison *to) {
    for (int64_t row = 0; row < t->at.rows; row++) {
        const uint8_t *codes = row_of(&stored->codes, row);
        const uint8_t *zero_points = row_of(&stored->zero_points, row);
        const float *scales = row_of(&stored->scales, row);
        const float *original = t->values + row * t->stride;
        for (int64_t col = 0; col < t->at.cols; col++) {
            int32_t group = s->column_groups[col];
            t->restored[col] = (float)(codes[col] - zero_points[group]) * scales[group];
            double wanted = fmin(fmax((double)original[col] / scales[group] + zero_points[group], 0), TOP);
            to->not_nearest.codes += scales[group] != 0 && fabs(wanted - codes[col]) > 0.5 + 0x1p-16;
        }
        add_errors(&to->errors, original, t->restored, t->at.cols);
        add_clipped(&to->errors, original, t->restored, codes, (const uint8_t[]){TOP, 0}, t->at.cols);
    }
}

static uint8_t unsigned_at(const uint8_t *nibbles, int64_t col) {
    return (nibbles[col / 2] >> col % 2 * 4 & TOP) ^ MIDDLE;
}

/* `made` holds the original in the scales' type, in which the library would have had it. */
static bool try_quantizer(const search *s, const qc_recipe *recipe, const rows *stored, const rows *made,
                          differences *to, qc_error *error) {
    qc_call call = {sizeof call,
                    "quantize",
                    recipe,
                    .in_x = &made->spare,
                    .out_q = &made->codes,
                    .out_scale = &made->scales,
                    .out_zero_point = &made->zero_points};
    memset(made->zero_points.data, 0, (size_t)(made->zero_points.rows * made->zero_points.stride));
    if (qc_fast_run(&call, qc_best_isa(), error) != QC_OK)
        return false;
    for (int64_t row = 0; row < made->codes.rows; row++) {
        const uint8_t *codes = row_of(&stored->codes, row);
        const uint8_t *zero_points = row_of(&stored->zero_points, row);
        const float *scales = row_of(&stored->scales, row);
        for (int64_t col = 0; col < made->codes.cols; col++)
            to->codes += codes[col] != unsigned_at(row_of(&made->codes, row), col);
        for (int64_t group = 0; group < made->scales.cols; group++)
            to->scales += scales[group] != qc_decode(s->type, qc_load(&made->scales, s->type, row, group)) ||
                          zero_points[group] != unsigned_at(row_of(&made->zero_points, row), group);
    }
    return true;
}

static bool search_tile(tile *t, void *part, void *context, qc_error *error) {
    const search *s = context;
    comparison *found = part;
    rows stored = {0};
    rows made = {0};
    bool searched = allocate_rows(s, t->at, "u8", qc_format_find("f32"), &stored, error) &&
                    allocate_rows(s, t->at, "int4", s->type, &made, error) && read_rows(s, t, &stored, error);
    if (searched)
        add_real_errors(s, t, &stored, found);
    for (int64_t row = 0; searched && row < t->at.rows; row++)
        narrow_values(t->values + row * t->stride, t->at.cols, s->type,
                      (char *)made.spare.data + row * made.spare.stride);
    for (size_t i = 0; searched && i < s->candidates.count; i++)
        searched = try_quantizer(s, &s->candidates.items[i].recipe, &stored, &made, &found->of[i], error);
    free(stored.memory);
    free(made.memory);
    return searched;
}

static void fold_tile(const void *part, void *context) {
    fold_comparison(&((search *)context)->found, part);
}

static bool run_search(search *s, const tiling *grid, qc_error *error) {
    s->found = (comparison){0};
    return walk_tiles(grid, &(tile_job){search_tile, fold_tile, sizeof(comparison), s}, error);
}

/* GPTQ's second version stores its zero points as they are, under the same names. Only the error tells. */
static bool search_either_version(search *s, const tiling *grid, json_t *result, qc_error *error) {
    if (!run_search(s, grid, error))
        return false;
    if (!s->packing.zero_points.less)
        return true;
    comparison first = s->found;
    s->packing.zero_points.less = 0;
    if (!run_search(s, grid, error))
        return false;
    if (s->found.errors.noise < first.errors.noise)
        put_string(result, "family", "GPTQ v2 INT4");
    else
        s->found = first;
    return true;
}

static bool list_quantizers(search *s, scheme *items, qc_error *error) {
    int64_t group = s->weight->recipe.block_cols;
    s->candidates.items = items;
    for (size_t i = 0; i < COUNT_OF(quantizers); i++) {
        const char *usual = qc_formula_find(quantizers[i])->text;
        scheme *next = &items[s->candidates.count++];
        next->formula = format_string("block=1x%" PRId64 "%s", group, strchr(usual, '\n'));
        next->name = same(next->formula, usual) ? must_copy(quantizers[i])
                                                : format_string("%s block=1x%" PRId64, quantizers[i], group);
        if (qc_formula_recipe(NULL, next->formula, &next->recipe, error) != QC_OK)
            return false;
    }
    return true;
}

bool compare_int4(const quantized_weight *w, const model_tensor *original, json_t *result, qc_error *error) {
    bool transposed = !has_same_places(original->stored, &w->shape);
    matrix values = stored_matrix(original, original->stored->format, transposed);
    values.rows = w->shape.dims[0];
    values.cols = w->shape.dims[1];
    int64_t height = min_i64(round_up(ceil_div(TILE_ELEMENTS, values.cols), QC_NIBBLES_PER_WORD), TALLEST_TILE);
    tiling grid = {&values, QC_NIBBLES_PER_WORD, 1, min_i64(height, values.rows), values.cols};
    int32_t *column_groups = read_column_groups(w, error);
    search s = {w, *qc_packing_find(w->recipe.packing), column_groups, w->scales->stored->format};
    bool compared = column_groups &&
                    list_quantizers(&s, must_allocate(COUNT_OF(quantizers), sizeof(scheme)), error) &&
                    survey_matrix(&grid, error) && search_either_version(&s, &grid, result, error);
    if (compared)
        record_comparison(&s.found, &s.candidates, grid.energy, values.rows * int4_groups(w), result);
    schemes_free(&s.candidates);
    free(column_groups);
    return compared;
}
