// Copies of f32 scales in the forms that cuBLASLt wants.
#pragma once

#include "common/status.h"

// to[r * row_step + c * col_step] = the scale at (r, c) of a rows x cols matrix that lies in `recipe`'s layout.
qc_status copy_scales(const qc_recipe *recipe, const void *from, int64_t rows, int64_t cols, float *to,
                      int64_t row_step, int64_t col_step, cudaStream_t stream, qc_error *error);
