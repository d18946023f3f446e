#include "source.h"

#include "hadamard.h"
#include "scaling.h"

qc_source qc_plain_source(const qc_tensor *data) {
    return (qc_source){data, qc_format_find(data->type), NULL};
}

qc_source qc_transcode_source(const qc_call *call) {
    return (qc_source){call->in_q, qc_format_find(call->in_q->type), call->in_scale};
}

const qc_format *qc_source_input_format(const qc_source *source) {
    if (source->transformed)
        return qc_format_find("bf16");
    return source->scales ? qc_format_find("f32") : source->format;
}

static float stored_value(const qc_source *source, int64_t row, int64_t col) {
    float value = qc_decode(source->format, qc_load(source->data, source->format, row, col));
    if (!source->scales)
        return value;
    return value * qc_load_f32(source->scales, row * source->scales->cols + col / QC_TRANSCODE_BLOCK);
}

float qc_source_value(const qc_source *source, int64_t row, int64_t col) {
    if (!source->transformed)
        return stored_value(source, row, col);
    float column[QC_HADAMARD_LENGTH] = {0};
    int64_t top = row - row % QC_HADAMARD_LENGTH;
    for (int i = 0; i < QC_HADAMARD_LENGTH && top + i < source->data->rows; i++)
        column[i] = stored_value(source, top + i, col);
    return qc_hadamard_output(column, (int)(row - top));
}

float qc_source_amax(const qc_source *source, const qc_recipe *recipe, qc_span rows, qc_span cols) {
    float amax = 0;
    for (int64_t row = rows.begin; row < rows.end; row++)
        for (int64_t col = cols.begin; col < cols.end; col++)
            amax = qc_fold_amax(recipe, amax, qc_source_value(source, row, col));
    return amax;
}
