#include "regions.h"

#include "bits.h"
#include "environment.h"

int32_t fast_nan_above(const qc_recipe *recipe) {
    return (int32_t)(recipe->nan == QC_NAN_SKIP ? F32_INF : F32_MAGNITUDE);
}

static bool is_large(qc_span rows, qc_span cols) {
    return (rows.end - rows.begin) * (cols.end - cols.begin) > PARALLEL_FROM;
}

static int32_t chunk_amax(const fast_reader *reader, const qc_recipe *recipe, fast_chunk chunk, int64_t gap_rows) {
    if (reader->widen) {
        int32_t nan_above =
            recipe->nan == QC_NAN_SKIP ? (int32_t)qc_format_largest_code(reader->source.format) + 1 : INT16_MAX;
        int32_t code =
            reader->kernels->scale->amax_of_halves(fast_address(reader, chunk.row, chunk.col), chunk.count,
                                                   gap_rows * reader->source.data->stride, nan_above);
        return (int32_t)bits_of(qc_decode(reader->source.format, (uint32_t)code));
    }
    _Alignas(64) float values[CHUNK];
    fast_read(reader, chunk.row, chunk.col, chunk.count, values);
    return reader->kernels->scale->amax(values, chunk.count, fast_nan_above(recipe));
}

float fast_region_amax(const fast_reader *reader, const qc_recipe *recipe, qc_span rows, qc_span cols,
                       bool threaded) {
    bool shared = threaded && is_large(rows, cols);
    int64_t gap_rows = reader->widen ? (rows.end - rows.begin) / AMAX_STREAMS : 0;
    rows.end -= (AMAX_STREAMS - 1) * gap_rows; /* the other streams cover the rest */
    int64_t count = fast_chunk_count(rows, cols);
    int64_t amax = 0;
    if (!shared) {
        for (int64_t i = 0; i < count; i++)
            amax = max_i64(amax, chunk_amax(reader, recipe, fast_chunk_at(rows, cols, i), gap_rows));
        return float_of((uint32_t)amax);
    }
#pragma omp parallel reduction(max : amax)
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for nowait
        for (int64_t i = 0; i < count; i++)
            amax = max_i64(amax, chunk_amax(reader, recipe, fast_chunk_at(rows, cols, i), gap_rows));
        leave_ieee_mode(&callers);
    }
    return float_of((uint32_t)amax);
}

static void emit_chunk(const fast_reader *reader, const fast_writer *writer, fast_chunk chunk,
                       const float *factor) {
    fast_write(writer, reader, chunk, chunk.count, factor);
}

void fast_emit_region(const fast_reader *reader, const fast_writer *writer, qc_span rows, qc_span cols,
                      const float *factor, bool threaded) {
    int64_t count = fast_chunk_count(rows, cols);
    if (!threaded || !is_large(rows, cols)) {
        for (int64_t i = 0; i < count; i++)
            emit_chunk(reader, writer, fast_chunk_at(rows, cols, i), factor);
        return;
    }
#pragma omp parallel
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for nowait
        for (int64_t i = 0; i < count; i++)
            emit_chunk(reader, writer, fast_chunk_at(rows, cols, i), factor);
        leave_ieee_mode(&callers);
    }
}

qc_scaler fast_make_scaler(const qc_call *call, const fast_reader *reader) {
    const qc_format *input = qc_source_input_format(&reader->source);
    if (call->recipe->global != QC_GLOBAL_DYNAMIC)
        return qc_make_scaler(call, input, 0);
    const qc_tensor *data = reader->source.data;
    float amax = fast_region_amax(reader, call->recipe, (qc_span){0, data->rows}, (qc_span){0, data->cols}, true);
    qc_scaler scaler = qc_make_scaler(call, input, amax);
    qc_store_f32(call->out_global_scale, 0, scaler.global_decode);
    return scaler;
}
