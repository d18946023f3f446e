#include "bits.h"
#include "error.h"
#include "operands.h"

static qc_status permute(const qc_call *call, bool inverse, qc_error *error) {
    qc_placement placement;
    TRY(qc_check_swizzle_call(call, inverse, &placement, error));
    const qc_tensor *logical = inverse ? call->out_scale : call->in_scale;
    const qc_tensor *tiled = inverse ? call->in_scale : call->out_scale;
    const qc_format *format = qc_format_find(logical->type);
    bool columnwise = call->recipe->direction == QC_COLUMNWISE;
    int64_t batch_rows = logical->rows / call->batches;

    for (int64_t batch = 0; batch < call->batches; batch++)
        for (int64_t r = 0; r < placement.padded_rows; r++)
            for (int64_t c = 0; c < placement.padded_cols; c++) {
                int64_t offset = qc_offset(&placement, r, c);
                int64_t row = batch * batch_rows + (columnwise ? c : r);
                int64_t col = columnwise ? r : c;
                bool live = r < placement.rows && c < placement.cols;
                if (!inverse)
                    qc_store(tiled, format, batch, offset, live ? qc_load(logical, format, row, col) : 0);
                else if (live)
                    qc_store(logical, format, row, col, qc_load(tiled, format, batch, offset));
            }
    return QC_OK;
}

qc_status qc_swizzle(const qc_call *call, qc_error *error) {
    return permute(call, false, error);
}

qc_status qc_unswizzle(const qc_call *call, qc_error *error) {
    return permute(call, true, error);
}
