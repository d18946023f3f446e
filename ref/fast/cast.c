/* The ops that treat each element alone: cast and scale. */
#include "bits.h"
#include "codec.h"
#include "environment.h"
#include "error.h"
#include "operands.h"
#include "ops.h"
#include "regions.h"

qc_status fast_cast(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    TRY(qc_check_cast_call(call, error));
    fast_reader reader = fast_open_reader(kernels, qc_plain_source(call->in_x));
    qc_format element = qc_cast_format(call->recipe);
    fast_writer writer = fast_open_writer(kernels, call->recipe, &element, call->out_q);
    fast_emit_region(&reader, &writer, (qc_span){0, call->in_x->rows}, (qc_span){0, call->in_x->cols}, NULL, true);
    return QC_OK;
}

static void scale_chunk(const fast_reader *reader, const qc_scaler *scaler, const fast_encoding *encoding,
                        fast_chunk chunk, const qc_tensor *scales) {
    _Alignas(64) float values[CHUNK];
    _Alignas(64) float amaxes[CHUNK];
    _Alignas(64) uint32_t codes[CHUNK];
    const fast_scale_kernels *kernels = reader->kernels->scale;
    fast_read(reader, chunk.row, chunk.col, chunk.count, values);
    kernels->block_amaxes(values, chunk.count, 1, fast_nan_above(scaler->recipe), amaxes);
    kernels->scales(scaler, encoding, amaxes, chunk.count, codes, values);
    uint8_t *line = (uint8_t *)scales->data + chunk.row * scales->stride;
    if (!qc_has_byte_scales(scaler))
        memcpy(line + chunk.col * (int64_t)sizeof *codes, codes, (size_t)chunk.count * sizeof *codes);
    else
        reader->kernels->convert->narrow(codes, chunk.count, line + chunk.col);
}

qc_status fast_scale(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    TRY(qc_check_scale_call(call, error));
    fast_reader reader = fast_open_reader(kernels, qc_plain_source(call->in_amax));
    qc_scaler scaler = fast_make_scaler(call, &reader);
    fast_encoding encoding =
        fast_prepare_encoding(scaler.scale_format, call->recipe->scale_rounding, QC_OVERFLOW_SATURATE);
    qc_span rows = {0, call->in_amax->rows};
    qc_span cols = {0, call->in_amax->cols};
    int64_t count = fast_chunk_count(rows, cols);
#pragma omp parallel if (rows.end * cols.end > PARALLEL_FROM)
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for nowait
        for (int64_t i = 0; i < count; i++)
            scale_chunk(&reader, &scaler, &encoding, fast_chunk_at(rows, cols, i), call->out_scale);
        leave_ieee_mode(&callers);
    }
    return QC_OK;
}
