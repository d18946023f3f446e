/* The faults that a quantized weight can show without its original. */
#include <math.h>

#include "accuracy/int4.h"
#include "accuracy/tiles.h"
#include "files/results.h"

enum {
    IS_NAN,
    IS_INF,
    IS_NEGATIVE,
    ODDITIES
};

typedef struct oddities {
    bool may_be_negative;
    int64_t count[ODDITIES];
    int64_t first[ODDITIES]; /* as a row-major index */
} oddities;

static void note(oddities *found, int kind, int64_t count, int64_t index) {
    found->first[kind] = found->count[kind] ? min_i64(found->first[kind], index) : index;
    found->count[kind] += count;
}

static bool scan_tile(tile *t, void *part, void *context, qc_error *error) {
    (void)error;
    bool may_be_negative = ((const oddities *)context)->may_be_negative;
    for (int64_t row = 0; row < t->at.rows; row++)
        for (int64_t col = 0; col < t->at.cols; col++) {
            float value = t->values[row * t->stride + col];
            if (!isfinite(value) || (!may_be_negative && value < 0))
                note(part,
                     isnan(value)   ? IS_NAN
                     : isinf(value) ? IS_INF
                                    : IS_NEGATIVE,
                     1, (t->at.row + row) * t->grid->of->cols + t->at.col + col);
        }
    return true;
}

static void fold_oddities(const void *part, void *context) {
    const oddities *more = part;
    for (int kind = 0; kind < ODDITIES; kind++)
        if (more->count[kind])
            note(context, kind, more->count[kind], more->first[kind]);
}

bool scan_for_oddities(const matrix *values, const char *noun, bool may_be_negative, strings *faults,
                       qc_error *error) {
    static const char *const words[ODDITIES] = {"NaN", "Inf", "negative"};
    oddities found = {may_be_negative};
    tiling grid;
    if (!plan_tiles(values, NULL, &grid, error) ||
        !walk_tiles(&grid, &(tile_job){scan_tile, fold_oddities, sizeof found, &found}, error))
        return false;
    for (int kind = 0; kind < ODDITIES; kind++)
        if (found.count[kind])
            strings_take(faults, format_string("%" PRId64 " %s %s%s in %s, the first at [%" PRId64 ",%" PRId64 "]",
                                               found.count[kind], words[kind], noun,
                                               found.count[kind] == 1 ? "" : "s", values->source->stored->name,
                                               found.first[kind] / values->cols, found.first[kind] % values->cols));
    return true;
}

static bool holds_floats(const stored_tensor *tensor) {
    return tensor->format && (tensor->format->uses & QC_USE_INPUT);
}

static bool check_shape(const model_tensor *tensor, const char *name, const qc_shape *wanted,
                        const qc_format *format, strings *faults) {
    if (!tensor) {
        strings_take(faults, format_string("missing scale: there is no %s", name));
        return false;
    }
    const stored_tensor *stored = tensor->stored;
    bool is_float = qc_format_bits(format) == 32;
    bool is_exponent = same(stored->dtype, "F8_E8M0") || (same(stored->dtype, "U8") && wanted->rank > 0);
    bool typed =
        is_float ? holds_floats(stored) || is_exponent : stored->format == format || same(stored->dtype, "U8");
    if (typed && has_same_places(stored, wanted))
        return true;
    char *has = shape_text(&stored->shape);
    char *needs = shape_text(wanted);
    strings_take(faults, format_string("misshapen scale: %s is %s %s, where the weight needs %s %s", name,
                                       stored->dtype, has, typed ? stored->dtype : dtype_of(format), needs));
    free(has);
    free(needs);
    return false;
}

static matrix reshaped(const model_tensor *tensor, const qc_format *format, int64_t cols) {
    matrix m = stored_matrix(tensor, format, false);
    m.rows = m.rows * m.cols / cols;
    m.cols = cols;
    return m;
}

matrix codes_matrix(const quantized_weight *w) {
    const qc_format *element = qc_format_find(w->recipe.element);
    return reshaped(w->codes, element, qc_row_bytes(element, w->shape.dims[w->shape.rank - 1]));
}

matrix scales_matrix(const quantized_weight *w) {
    qc_shape shape = scale_shape(w);
    const stored_tensor *stored = w->scales->stored;
    const qc_format *own = qc_scale_format(&w->recipe);
    const qc_format *of_bytes = qc_format_bits(own) == 8 ? own : qc_format_find("e8m0");
    return reshaped(w->scales, same(stored->dtype, "U8") ? of_bytes : stored->format, shape.dims[shape.rank - 1]);
}

bool read_global(const quantized_weight *w, float *value, qc_error *error) {
    *value = 1;
    if (!w->global)
        return true;
    matrix one = stored_matrix(w->global, w->global->stored->format, false);
    return read_values(&one, (window){0, 0, 1, 1}, &(double){0}, value, 1, error);
}

static bool check_global(const quantized_weight *w, strings *faults, qc_error *error) {
    if (!w->global_name || !check_shape(w->global, w->global_name, &(qc_shape){0}, qc_format_find("f32"), faults))
        return true;
    float value;
    if (!read_global(w, &value, error))
        return false;
    /* An all-zero weight may have a multiplier of 0, but never a divisor. */
    if (!isfinite(value) || value < 0 || (value == 0 && w->recipe.global == QC_GLOBAL_DIVISOR))
        strings_take(faults, format_string("the global scale %s is %s", w->global_name,
                                           isnan(value)   ? "NaN"
                                           : isinf(value) ? "Inf"
                                           : value < 0    ? "negative"
                                                          : "zero"));
    return true;
}

static bool find_faults(const quantized_weight *w, strings *faults, qc_error *error) {
    if (!w->codes) {
        strings_add(faults, "missing weight: this scale has no codes");
        return true;
    }
    if (w->recipe.packing)
        return find_int4_faults(w, faults, error);
    qc_shape shape = scale_shape(w);
    if (check_shape(w->scales, w->scale_name, &shape, qc_scale_format(&w->recipe), faults)) {
        matrix scales = scales_matrix(w);
        if (!scan_for_oddities(&scales, "scale", false, faults, error))
            return false;
    }
    if (w->input_scale && holds_floats(w->input_scale->stored) && w->input_scale->stored->elements > 0) {
        matrix scales = stored_matrix(w->input_scale, w->input_scale->stored->format, false);
        if (!scan_for_oddities(&scales, "scale", false, faults, error))
            return false;
    }
    matrix codes = codes_matrix(w);
    return check_global(w, faults, error) &&
           (!qc_format_has_nan(codes.format) || scan_for_oddities(&codes, "element", true, faults, error));
}

bool check_quantized(const quantized_weight *w, json_t *result, qc_error *error) {
    strings faults = {0};
    bool checked = find_faults(w, &faults, error);
    text reason = {0};
    for (size_t i = 0; i < faults.count; i++)
        text_printf(&reason, "%s%s", i ? "; " : "", faults.items[i]);
    set_verdict(result, faults.count ? WRONG : PASS, reason.chars);
    text_free(&reason);
    strings_free(&faults);
    return checked;
}
