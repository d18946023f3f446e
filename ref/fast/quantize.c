/* Quantizing by blocks. A task is one row of blocks, cut to the columns that fit a chunk or to one wide block. */
#include <stdlib.h>

#include "bits.h"
#include "environment.h"
#include "error.h"
#include "offsets.h"
#include "operands.h"
#include "ops.h"
#include "packing/stage.h"
#include "regions.h"
#include "transform.h"

#define WIDE_BLOCK (CHUNK / 2)

typedef struct job {
    const qc_scaler *scaler;
    const fast_reader *reader;
    fast_writer writer;
    fast_encoding scale_encoding;
    qc_blocks blocks;
    fast_offsets offsets;
    const qc_tensor *scales;
    bool given;
} job;

static int64_t offset_of_block(const job *work, int64_t i, int64_t j) {
    return work->blocks.columnwise ? work->offsets.of_r[j] + work->offsets.of_c[i]
                                   : work->offsets.of_r[i] + work->offsets.of_c[j];
}

static void store_scales(const job *work, int64_t i, int64_t first_j, int count, const uint32_t *codes) {
    const qc_blocks *blocks = &work->blocks;
    uint8_t *scales = work->scales->data;
    if (blocks->repeated) {
        for (int n = 0; n < count; n++) {
            qc_span rs = blocks->columnwise ? qc_block_cols(blocks, first_j + n) : qc_block_rows(blocks, i);
            for (int64_t r = rs.begin; r < rs.end; r++)
                scales[work->offsets.of_r[r] + work->offsets.of_c[blocks->columnwise ? i : first_j + n]] =
                    (uint8_t)codes[n];
        }
        return;
    }
    const int64_t *along = (blocks->columnwise ? work->offsets.of_r : work->offsets.of_c) + first_j;
    int64_t start = blocks->columnwise ? work->offsets.of_c[i] : work->offsets.of_r[i];
    if (!qc_has_byte_scales(work->scaler))
        for (int n = 0; n < count; n++)
            memcpy(scales + (start + along[n]) * (int64_t)sizeof *codes, &codes[n], sizeof *codes);
    else if (!work->scaler->recipe->layout)
        work->reader->kernels->convert->narrow(codes, count, scales + start + along[0]);
    else
        for (int n = 0; n < count; n++)
            scales[start + along[n]] = (uint8_t)codes[n];
}

static float given_factor(const job *work, int64_t i, int64_t j) {
    return qc_scale_from_given(work->scaler, qc_load_f32(work->scales, offset_of_block(work, i, j))).factor;
}

static void quantize_wide_block(const job *work, int64_t i, int64_t j, bool threaded) {
    qc_span rows = qc_block_rows(&work->blocks, i);
    qc_span cols = qc_block_cols(&work->blocks, j);
    qc_block_scale scale;
    if (work->given) {
        scale.factor = given_factor(work, i, j);
    } else {
        scale = qc_scale_from_amax(work->scaler,
                                   fast_region_amax(work->reader, work->scaler->recipe, rows, cols, threaded));
        store_scales(work, i, j, 1, &scale.code);
    }
    fast_emit_region(work->reader, &work->writer, rows, cols, &scale.factor, threaded);
}

/* `first` is the blocks' first row. */
static void find_amaxes(const job *work, fast_chunk first, int64_t rows, int count, float *amaxes) {
    const fast_reader *reader = work->reader;
    const fast_scale_kernels *kernels = reader->kernels->scale;
    int width = (int)work->blocks.width;
    int32_t nan_above = fast_nan_above(work->scaler->recipe);
    if (rows == 1 && reader->is_bf16 && width >= 16 && (width & (width - 1)) == 0 && first.count == count * width) {
        reader->kernels->bf16->block_amaxes(fast_address(reader, first.row, first.col), count, width, nan_above,
                                            amaxes);
        return;
    }
    _Alignas(64) float values[CHUNK];
    _Alignas(64) union {
        int32_t bits[CHUNK];
        float values[CHUNK];
    } folded;
    if (rows == 1) {
        fast_read_blocks(reader, first, width, values);
    } else {
        memset(folded.bits, 0, (size_t)(count * width) * sizeof *folded.bits);
        for (int64_t row = first.row; row < first.row + rows; row++) {
            fast_read(reader, row, first.col, first.count, values);
            kernels->fold_columns(values, first.count, nan_above, folded.bits);
        }
    }
    kernels->block_amaxes(rows == 1 ? values : folded.values, count, width, nan_above, amaxes);
}

static void quantize_narrow_blocks(const job *work, int64_t i, int64_t first_j, int count) {
    _Alignas(64) float factors[CHUNK];
    int width = (int)work->blocks.width;
    qc_span rows = qc_block_rows(&work->blocks, i);
    int64_t col = first_j * width;
    fast_chunk chunk = {rows.begin, col, (int)min_i64((int64_t)count * width, work->blocks.cols - col)};
    if (work->given) {
        for (int n = 0; n < count; n++)
            factors[n] = given_factor(work, i, first_j + n);
    } else {
        _Alignas(64) float amaxes[CHUNK];
        _Alignas(64) uint32_t codes[CHUNK];
        find_amaxes(work, chunk, rows.end - rows.begin, count, amaxes);
        work->reader->kernels->scale->scales(work->scaler, &work->scale_encoding, amaxes, count, codes, factors);
        store_scales(work, i, first_j, count, codes);
    }
    for (; chunk.row < rows.end; chunk.row++)
        fast_write(&work->writer, work->reader, chunk, width, factors);
}

static void run_tasks(const job *work) {
    const qc_blocks *blocks = &work->blocks;
    if (blocks->down == 1 && blocks->across == 1) {
        quantize_wide_block(work, 0, 0, true);
        return;
    }
    bool wide = blocks->width > WIDE_BLOCK || blocks->cols == 0;
    /* An even count keeps tasks from sharing a byte of 4-bit codes. */
    int64_t per_task = wide ? 1 : CHUNK / blocks->width / 2 * 2;
    int64_t tasks_across = ceil_div(blocks->across, per_task);
#pragma omp parallel if (blocks->rows * blocks->cols > PARALLEL_FROM)
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for nowait
        for (int64_t task = 0; task < blocks->down * tasks_across; task++) {
            int64_t j = task % tasks_across * per_task;
            if (wide)
                quantize_wide_block(work, task / tasks_across, j, false);
            else
                quantize_narrow_blocks(work, task / tasks_across, j, (int)min_i64(per_task, blocks->across - j));
        }
        leave_ieee_mode(&callers);
    }
}

static qc_status quantize_blocks(const qc_scaler *scaler, const fast_reader *reader, qc_direction direction,
                                 const qc_tensor *codes, const qc_tensor *scales, qc_error *error) {
    const qc_recipe *recipe = scaler->recipe;
    job work = {
        .scaler = scaler,
        .reader = reader,
        .writer = fast_open_writer(reader->kernels, recipe, &scaler->element, codes),
        .scale_encoding = fast_prepare_encoding(scaler->scale_format, recipe->scale_rounding, QC_OVERFLOW_SATURATE),
        .blocks = qc_cut_blocks(recipe, direction, codes->rows, codes->cols),
        .scales = scales,
        .given = recipe->method == QC_METHOD_GIVEN,
    };
    const qc_placement *placement = &work.blocks.placement;
    TRY(fast_tabulate_offsets(placement, &work.offsets, error));
    if (!work.given && scales->rows * scales->cols > placement->rows * placement->cols)
        memset(scales->data, 0, (size_t)qc_row_bytes(scaler->scale_format, scales->cols));
    run_tasks(&work);
    fast_free_offsets(&work.offsets);
    return QC_OK;
}

static void quantize_steps(const qc_call *call, const qc_scaler *scaler, const fast_reader *reader) {
    const qc_recipe *recipe = call->recipe;
    fast_writer writer = fast_open_writer(reader->kernels, recipe, &scaler->element, call->out_q);
    qc_span cols = {0, call->out_q->cols};
    int64_t step_rows = call->out_q->rows / recipe->steps;
    float multiplier = qc_begin_history(call);
    for (int64_t step = 0; step < recipe->steps; step++) {
        qc_span rows = {step * step_rows, (step + 1) * step_rows};
        qc_block_scale scale = qc_scale_from_multiplier(scaler, multiplier);
        qc_store_f32(call->out_scale, step, float_of(scale.code));
        fast_emit_region(reader, &writer, rows, cols, &scale.factor, true);
        multiplier = qc_advance_history(scaler, call->out_history,
                                        fast_region_amax(reader, recipe, rows, cols, true), multiplier);
    }
    qc_store_f32(call->out_multiplier, 0, multiplier);
}

/* Wide blocks of an odd width would make tasks share a byte of 4-bit codes. */
static bool splits_bytes(const qc_recipe *recipe) {
    return qc_format_storage_bits(qc_format_find(recipe->element)) == 4 &&
           ((recipe->block_cols > WIDE_BLOCK && recipe->block_cols % 2) ||
            (recipe->block_rows > WIDE_BLOCK && recipe->block_rows % 2));
}

static qc_status quantize_transformed(const qc_call *call, const fast_reader *reader, qc_error *error) {
    qc_tensor transformed = qc_dense_tensor(qc_format_find("bf16"), NULL, call->out_q->rows, call->out_q->cols);
    TRY(qc_allocate_tensor(&transformed, error));
    fast_transform_columns(reader, &transformed);
    qc_call columnwise = *call;
    qc_tensor unwanted = qc_dense_tensor(qc_format_find("f32"), &(float){0}, 1, 1);
    qc_status status = QC_OK;
    if (call->recipe->direction == QC_BOTH_DIRECTIONS) {
        qc_scaler scaler = fast_make_scaler(call, reader);
        status = quantize_blocks(&scaler, reader, QC_ROWWISE, call->out_q, call->out_scale, error);
        columnwise.out_q = call->out_q_columnwise;
        columnwise.out_scale = call->out_scale_columnwise;
        columnwise.out_global_scale =
            call->out_global_scale_columnwise ? call->out_global_scale_columnwise : &unwanted;
    }
    if (status == QC_OK) {
        fast_reader of_columns = fast_open_reader(reader->kernels, qc_plain_source(&transformed));
        qc_scaler scaler = fast_make_scaler(&columnwise, &of_columns);
        status =
            quantize_blocks(&scaler, &of_columns, QC_COLUMNWISE, columnwise.out_q, columnwise.out_scale, error);
    }
    free(transformed.data);
    return status;
}

static qc_status quantize_source(const fast_kernels *kernels, const qc_call *call, qc_source source,
                                 qc_error *error) {
    const qc_recipe *recipe = call->recipe;
    if (splits_bytes(recipe))
        return qc_run(call, error);
    fast_reader reader = fast_open_reader(kernels, source);
    if (recipe->hadamard && recipe->direction != QC_ROWWISE)
        return quantize_transformed(call, &reader, error);
    qc_scaler scaler = fast_make_scaler(call, &reader);
    if (recipe->method == QC_METHOD_DELAYED) {
        quantize_steps(call, &scaler, &reader);
        return QC_OK;
    }
    const qc_tensor *scales = recipe->method == QC_METHOD_GIVEN ? call->in_scale : call->out_scale;
    TRY(quantize_blocks(&scaler, &reader, qc_first_direction(recipe), call->out_q, scales, error));
    if (recipe->direction != QC_BOTH_DIRECTIONS)
        return QC_OK;
    return quantize_blocks(&scaler, &reader, QC_COLUMNWISE, call->out_q_columnwise, call->out_scale_columnwise,
                           error);
}

qc_status fast_quantize(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    TRY(qc_check_quantize_call(call, error));
    return quantize_source(kernels, call, qc_plain_source(call->in_x), error);
}

qc_status fast_transcode(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    TRY(qc_check_transcode_call(call, error));
    return quantize_source(kernels, call, qc_transcode_source(call), error);
}
