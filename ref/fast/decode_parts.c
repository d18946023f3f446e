/* The op dequantize for recipes that decode by parts: ((q - zero point) * scale) * global scale. */
#include "chunks.h"
#include "environment.h"
#include "ops.h"
#include "packing/stage.h"

typedef struct job {
    const qc_decoder *parts;
    fast_reader codes;
    fast_encoding output;
} job;

static void apply_part(const job *work, const qc_bound_operand *part, fast_chunk chunk, float *values) {
    if (!part->tensor)
        return;
    int64_t i = chunk.row / part->grid.height;
    int done = 0;
    for (int64_t j = chunk.col / part->grid.width; done < chunk.count; j++) {
        int run = (int)min_i64(chunk.count - done, (j + 1) * part->grid.width - chunk.col - done);
        float amount = qc_value_of(part->format, qc_load_cell(part, i, j));
        if (part == &work->parts->zero_point)
            for (int n = done; n < done + run; n++)
                values[n] -= amount;
        else
            work->codes.kernels->scale->apply(values + done, 1, run, &amount, false);
        done += run;
    }
}

static void restore_chunk(const job *work, fast_chunk chunk) {
    _Alignas(64) float values[CHUNK];
    const qc_decoder *parts = work->parts;
    fast_read(&work->codes, chunk.row, chunk.col, chunk.count, values);
    apply_part(work, &parts->zero_point, chunk, values);
    apply_part(work, &parts->scale, chunk, values);
    apply_part(work, &parts->global_scale, chunk, values);
    uint8_t *line = (uint8_t *)parts->x->data + chunk.row * parts->x->stride;
    if (work->output.mantissa_bits != F32_FRACTION_BITS) {
        work->codes.kernels->convert->encode_halves(&work->output, values, chunk.count, line + 2 * chunk.col);
        return;
    }
    for (int i = 0; i < chunk.count; i++)
        values[i] = float_of(f32_code(values[i]));
    memcpy(line + chunk.col * (int64_t)sizeof *values, values, (size_t)chunk.count * sizeof *values);
}

static void decode(const qc_decoder *parts, const void *kernels) {
    const qc_format *output = qc_format_find(parts->x->type);
    job work = {parts, fast_open_reader(kernels, qc_plain_source(parts->q.tensor)),
                fast_prepare_encoding(output, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE)};
    qc_span rows = {0, parts->x->rows};
    qc_span cols = {0, parts->x->cols};
    int64_t count = fast_chunk_count(rows, cols);
#pragma omp parallel if (rows.end * cols.end > PARALLEL_FROM)
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for nowait
        for (int64_t i = 0; i < count; i++)
            restore_chunk(&work, fast_chunk_at(rows, cols, i));
        leave_ieee_mode(&callers);
    }
}

qc_status fast_dequantize_parts(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    return qc_unpack_and_decode(call, decode, kernels, error);
}
