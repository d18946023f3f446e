/* Work on a rectangle that has one scale. With `threaded`, the threads share it. */
#ifndef QC_FAST_REGIONS_H
#define QC_FAST_REGIONS_H

#include "chunks.h"

/* Magnitudes above this do not count toward an amax. */
int32_t fast_nan_above(const qc_recipe *recipe);

float fast_region_amax(const fast_reader *reader, const qc_recipe *recipe, qc_span rows, qc_span cols,
                       bool threaded);

/* A NULL factor casts the values as they are. */
void fast_emit_region(const fast_reader *reader, const fast_writer *writer, qc_span rows, qc_span cols,
                      const float *factor, bool threaded);

/* As qc_make_scaler. Where the global scale is dynamic, it takes the tensor's amax and writes the scale out. */
qc_scaler fast_make_scaler(const qc_call *call, const fast_reader *reader);

#endif
