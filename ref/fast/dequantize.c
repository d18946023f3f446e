#include <quantcheck/decoding.h>

#include "bits.h"
#include "chunks.h"
#include "environment.h"
#include "error.h"
#include "offsets.h"
#include "operands.h"
#include "ops.h"

typedef struct job {
    const qc_call *call;
    fast_reader codes, scales;
    fast_encoding output;
    bool f32_output;
    qc_blocks blocks;
    fast_offsets offsets;
} job;

static float scale_at(const job *work, int64_t offset) {
    const qc_call *call = work->call;
    if (work->scales.bits == 32)
        return qc_load_f32(call->in_scale, offset);
    float scale = work->scales.table[((const uint8_t *)call->in_scale->data)[offset]];
    return call->recipe->global == QC_GLOBAL_DIVISOR ? scale / qc_load_f32(call->in_global_divisor, 0) : scale;
}

static void fill(float *values, int count, float value) {
    for (int i = 0; i < count; i++)
        values[i] = value;
}

/* One scale for each element of the chunk. */
static void spread_scales(const job *work, fast_chunk chunk, float *scales) {
    const qc_blocks *blocks = &work->blocks;
    int64_t i = blocks->repeated && !blocks->columnwise ? chunk.row : chunk.row / blocks->height;
    int64_t width = blocks->repeated && blocks->columnwise ? 1 : blocks->width;
    int64_t start = blocks->columnwise ? work->offsets.of_c[i] : work->offsets.of_r[i];
    const int64_t *along = blocks->columnwise ? work->offsets.of_r : work->offsets.of_c;
    int done = 0;
    for (int64_t j = chunk.col / width; done < chunk.count; j++) {
        int run = (int)min_i64(chunk.count - done, (j + 1) * width - chunk.col - done);
        fill(scales + done, run, scale_at(work, start + along[j]));
        done += run;
    }
}

static void restore_chunk(const job *work, fast_chunk chunk) {
    _Alignas(64) float values[CHUNK];
    _Alignas(64) float scales[CHUNK];
    const fast_kernels *kernels = work->codes.kernels;
    const qc_call *call = work->call;
    fast_read(&work->codes, chunk.row, chunk.col, chunk.count, values);
    spread_scales(work, chunk, scales);
    kernels->scale->multiply_saturating(values, chunk.count, scales);
    if (call->recipe->global == QC_GLOBAL_GIVEN || call->recipe->global == QC_GLOBAL_DYNAMIC) {
        fill(scales, chunk.count, qc_load_f32(call->in_global_scale, 0));
        kernels->scale->multiply_saturating(values, chunk.count, scales);
    }
    uint8_t *line = (uint8_t *)call->out_x->data + chunk.row * call->out_x->stride;
    if (work->f32_output)
        memcpy(line + chunk.col * (int64_t)sizeof *values, values, (size_t)chunk.count * sizeof *values);
    else
        kernels->convert->encode_halves(&work->output, values, chunk.count, line + 2 * chunk.col);
}

qc_status fast_dequantize(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    TRY(qc_check_dequantize_call(call, error));
    if (qc_decodes_by_parts(call->recipe))
        return fast_dequantize_parts(kernels, call, error);
    qc_format element = qc_element_format(call->recipe);
    const qc_format *output = qc_format_find(call->out_x->type);
    qc_span rows = {0, call->out_x->rows};
    qc_span cols = {0, call->out_x->cols};
    job work = {
        .call = call,
        .codes = fast_open_reader(kernels, (qc_source){call->in_q, &element, NULL}),
        .scales = fast_open_reader(kernels, qc_plain_source(call->in_scale)),
        .output = fast_prepare_encoding(output, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE),
        .f32_output = qc_format_bits(output) == 32,
        .blocks = qc_cut_decoding_blocks(call->recipe, rows.end, cols.end),
    };
    /* Finite values saturate, but an Inf stays one. */
    work.output.infinity_code[0] = qc_format_largest_code(output) + 1;
    work.output.infinity_code[1] = work.output.infinity_code[0] | work.output.sign_bit;
    TRY(fast_tabulate_offsets(&work.blocks.placement, &work.offsets, error));

    int64_t count = fast_chunk_count(rows, cols);
#pragma omp parallel if (rows.end * cols.end > PARALLEL_FROM)
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for nowait
        for (int64_t i = 0; i < count; i++)
            restore_chunk(&work, fast_chunk_at(rows, cols, i));
        leave_ieee_mode(&callers);
    }
    fast_free_offsets(&work.offsets);
    return QC_OK;
}
