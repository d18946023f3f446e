#include "offsets.h"

#include <stdlib.h>

#include "chunks.h"
#include "error.h"

qc_status fast_tabulate_offsets(const qc_placement *placement, fast_offsets *offsets, qc_error *error) {
    bool empty = placement->rows == 0 || placement->cols == 0;
    int64_t rows = empty ? 0 : placement->rows;
    int64_t count = empty ? 0 : rows + placement->cols;
    int64_t *table = calloc((size_t)count + 1, sizeof *table);
    if (!table) {
        qc_describe(error, "out of memory for the scales' offsets");
        return QC_FAILED;
    }
#pragma omp parallel for if (count > PARALLEL_FROM / 8)
    for (int64_t i = 0; i < count; i++)
        table[i] = i < rows ? qc_offset(placement, i, 0) : qc_offset(placement, 0, i - rows);
    *offsets = (fast_offsets){table, table + rows};
    return QC_OK;
}

void fast_free_offsets(fast_offsets *offsets) {
    free(offsets->of_r);
}
