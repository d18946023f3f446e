/* The values that a quantizer reads, widened to fp32. */
#ifndef QC_SOURCE_H
#define QC_SOURCE_H

#include <quantcheck/reference.h>

#include "blocks.h"

typedef struct qc_source {
    const qc_tensor *data;
    const qc_format *format;
    const qc_tensor *scales; /* when transcoding */
    bool transformed;        /* it gives the Hadamard transform of the data's columns */
} qc_source;

qc_source qc_plain_source(const qc_tensor *data);
qc_source qc_transcode_source(const qc_call *call);

/* The type that the values count as having come from. */
const qc_format *qc_source_input_format(const qc_source *source);

float qc_source_value(const qc_source *source, int64_t row, int64_t col);
float qc_source_amax(const qc_source *source, const qc_recipe *recipe, qc_span rows, qc_span cols);

#endif
