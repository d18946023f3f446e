// cuBLASLt has no SwiGLU. It writes the gates and ups as f32, and a kernel of ours finishes them.
#pragma once

#include "common/status.h"

// `sums` has dense rows of N gates and N ups.
qc_status launch_swiglu(const float *sums, const qc_call *call, cudaStream_t stream, qc_error *error);
