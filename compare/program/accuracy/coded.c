/* A scale may depend on values outside the tile. Their amax goes into one more row or column, so that the
 * quantizer finds it there and no formula has to be repeated here. */
#include "accuracy/coded.h"

#include <math.h>
#include <quantcheck/fast.h>

#define UNPACKED 2048
#define HISTOGRAM_SAMPLES 4096

static int64_t next_block(int64_t extent, int64_t block) {
    return block == QC_WHOLE_AXIS ? extent : round_up(extent, block);
}

/* `amaxes` has one for each row, or is NULL for the whole matrix's. */
static void add_column(const tile *t, int64_t block, const float *amaxes, qc_tensor *x) {
    x->cols = next_block(t->at.cols, block) + 1;
    for (int64_t row = 0; row < t->at.rows; row++) {
        float *line = t->values + row * t->stride;
        memset(line + t->at.cols, 0, (size_t)(x->cols - t->at.cols) * sizeof *line);
        line[x->cols - 1] = amaxes ? amaxes[t->at.row + row] : t->grid->amax;
    }
}

static void add_row(const tile *t, int64_t block, const float *amaxes, qc_tensor *x) {
    x->rows = next_block(t->at.rows, block) + 1;
    memset(t->values + t->at.rows * t->stride, 0, (size_t)((x->rows - t->at.rows) * x->stride));
    float *line = t->values + (x->rows - 1) * t->stride;
    if (amaxes)
        memcpy(line, amaxes + t->at.col, (size_t)t->at.cols * sizeof *line);
    else
        line[0] = t->grid->amax;
}

static qc_tensor values_with_context(const tile *t, const qc_recipe *recipe) {
    qc_tensor x = {sizeof x, "f32", t->values, t->at.rows, t->at.cols, t->stride * 4};
    int64_t height = block_height(recipe);
    int64_t width = block_width(recipe);
    bool cut_across = t->at.cols < t->grid->of->cols;
    bool cut_down = t->at.rows < t->grid->of->rows;
    bool whole_matrix = (height == QC_WHOLE_AXIS && width == QC_WHOLE_AXIS) || recipe->global == QC_GLOBAL_DYNAMIC;
    if (cut_across && (whole_matrix || width == QC_WHOLE_AXIS))
        add_column(t, width, whole_matrix ? NULL : t->grid->row_amax, &x);
    else if (cut_down && (whole_matrix || height == QC_WHOLE_AXIS))
        add_row(t, height, whole_matrix ? NULL : t->grid->col_amax, &x);
    return x;
}

static qc_tensor global_tensor(const coded_tile *coded) {
    return (qc_tensor){sizeof(qc_tensor), "f32", (float *)&coded->global, 1, 1, sizeof(float)};
}

bool quantize_tile(tile *t, const qc_recipe *recipe, float global, coded_tile *coded, qc_error *error) {
    qc_tensor x = values_with_context(t, recipe);
    *coded = (coded_tile){*recipe, qc_dense_tensor(qc_format_find(recipe->element), t->codes, x.rows, x.cols),
                          qc_scale_tensor(recipe, recipe->direction, x.rows, x.cols), global};
    coded->scales.data = t->scales;
    /* Each tile gets noise of its own for stochastic rounding. */
    coded->recipe.seed += (uint64_t)(t->at.row * t->grid->of->cols + t->at.col);
    qc_tensor second_level = global_tensor(coded);
    qc_call call = {
        sizeof call,
        "quantize",
        &coded->recipe,
        .in_x = &x,
        .in_global_scale = recipe->global == QC_GLOBAL_GIVEN ? &second_level : NULL,
        .in_global_divisor = recipe->global == QC_GLOBAL_DIVISOR ? &second_level : NULL,
        .out_q = &coded->codes,
        .out_scale = &coded->scales,
        .out_global_scale = recipe->global == QC_GLOBAL_DYNAMIC ? &second_level : NULL,
    };
    return qc_fast_run(&call, qc_best_isa(), error) == QC_OK;
}

bool restore_tile(tile *t, const coded_tile *coded, qc_error *error) {
    qc_tensor restored = {sizeof restored, "f32", t->restored, coded->codes.rows, coded->codes.cols, t->stride * 4};
    qc_tensor second_level = global_tensor(coded);
    qc_global global = coded->recipe.global;
    qc_call call = {
        sizeof call,
        "dequantize",
        &coded->recipe,
        .in_q = &coded->codes,
        .in_scale = &coded->scales,
        .in_global_scale = global == QC_GLOBAL_GIVEN || global == QC_GLOBAL_DYNAMIC ? &second_level : NULL,
        .in_global_divisor = global == QC_GLOBAL_DIVISOR ? &second_level : NULL,
        .out_x = &restored,
    };
    return qc_fast_run(&call, qc_best_isa(), error) == QC_OK;
}

VECTORISED static void unpack(const uint8_t *restrict pairs, int64_t count, uint8_t *restrict codes) {
    for (int64_t i = 0; i < (count + 1) / 2; i++) {
        codes[2 * i] = pairs[i] & 0xF;
        codes[2 * i + 1] = pairs[i] >> 4;
    }
}

/* An odd step, so that the sample does not keep to one place in a block. */
static void sample_errors(const tile *t, error_sums *to) {
    const matrix *of = t->grid->of;
    int64_t step = (of->rows * of->cols / HISTOGRAM_SAMPLES) | 1;
    double rms = sqrt(t->grid->energy / (double)(of->rows * of->cols));
    for (int64_t i = (t->at.row * of->cols + t->at.col) % step; i < t->at.rows * t->at.cols; i += step) {
        int64_t place = i / t->at.cols * t->stride + i % t->at.cols;
        add_to_histogram(to, t->restored[place] - t->values[place], rms);
    }
}

void add_tile_errors(const tile *t, const coded_tile *coded, error_sums *to) {
    qc_format element = qc_element_format(&coded->recipe);
    uint8_t largest[2];
    for (int negative = 0; negative < 2; negative++)
        largest[negative] = (uint8_t)qc_encode(&element, negative ? -INFINITY : INFINITY, QC_ROUND_NEAREST_EVEN,
                                               QC_OVERFLOW_SATURATE, 0);
    bool packed = qc_format_storage_bits(&element) == 4;
    _Alignas(64) uint8_t unpacked[UNPACKED];
    for (int64_t row = 0; row < t->at.rows; row++)
        for (int64_t col = 0; col < t->at.cols; col += UNPACKED) {
            int64_t count = min_i64(UNPACKED, t->at.cols - col);
            const uint8_t *codes = (const uint8_t *)coded->codes.data + row * coded->codes.stride + (col >> packed);
            if (packed)
                unpack(codes, count, unpacked);
            int64_t place = row * t->stride + col;
            add_errors(to, t->values + place, t->restored + place, count);
            add_clipped(to, t->values + place, t->restored + place, packed ? unpacked : codes, largest, count);
        }
    sample_errors(t, to);
}
