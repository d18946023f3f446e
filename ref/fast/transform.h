#ifndef QC_FAST_TRANSFORM_H
#define QC_FAST_TRANSFORM_H

#include "chunks.h"

/* Writes the Hadamard transform of the reader's columns to a bf16 tensor of the same shape. */
void fast_transform_columns(const fast_reader *reader, const qc_tensor *to);

#endif
