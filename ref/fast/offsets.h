/* A placement's offsets as two tables, since working out the digits of each scale is slow. */
#ifndef QC_FAST_OFFSETS_H
#define QC_FAST_OFFSETS_H

#include <quantcheck/layout.h>

typedef struct fast_offsets {
    int64_t *of_r, *of_c;
} fast_offsets;

qc_status fast_tabulate_offsets(const qc_placement *placement, fast_offsets *offsets, qc_error *error);
void fast_free_offsets(fast_offsets *offsets);

#endif
