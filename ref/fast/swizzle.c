#include "bits.h"
#include "chunks.h"
#include "error.h"
#include "offsets.h"
#include "operands.h"
#include "ops.h"

static inline void move_line(uint8_t *plain, uint8_t *tiled, const int64_t *along, int64_t count, int64_t width,
                             bool inverse) {
    for (int64_t i = 0; i < count; i++)
        if (inverse)
            memcpy(plain + i * width, tiled + along[i] * width, (size_t)width);
        else
            memcpy(tiled + along[i] * width, plain + i * width, (size_t)width);
}

static qc_status permute(const qc_call *call, bool inverse, qc_error *error) {
    qc_placement placement;
    TRY(qc_check_swizzle_call(call, inverse, &placement, error));
    const qc_tensor *logical = inverse ? call->out_scale : call->in_scale;
    const qc_tensor *tiled = inverse ? call->in_scale : call->out_scale;
    if (logical->rows == 0 || logical->cols == 0)
        return QC_OK;
    fast_offsets offsets;
    TRY(fast_tabulate_offsets(&placement, &offsets, error));
    int64_t width = qc_row_bytes(qc_format_find(logical->type), 1);
    if (!inverse)
        memset(tiled->data, 0, (size_t)(tiled->rows * tiled->cols * width));

    bool columnwise = call->recipe->direction == QC_COLUMNWISE;
    const int64_t *down = columnwise ? offsets.of_c : offsets.of_r;
    const int64_t *along = columnwise ? offsets.of_r : offsets.of_c;
    int64_t batch_rows = logical->rows / call->batches;
#pragma omp parallel for if (logical->rows * logical->cols > PARALLEL_FROM)
    for (int64_t row = 0; row < logical->rows; row++) {
        uint8_t *plain = (uint8_t *)logical->data + row * logical->stride;
        uint8_t *start = (uint8_t *)tiled->data + row / batch_rows * tiled->stride + down[row % batch_rows] * width;
        if (width == 1)
            move_line(plain, start, along, logical->cols, 1, inverse);
        else
            move_line(plain, start, along, logical->cols, width, inverse);
    }
    fast_free_offsets(&offsets);
    return QC_OK;
}

qc_status fast_swizzle(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    (void)kernels;
    return permute(call, false, error);
}

qc_status fast_unswizzle(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    (void)kernels;
    return permute(call, true, error);
}
