#pragma once

#include "common/status.h"

// QC_UNSUPPORTED unless the kernels were compiled for the current GPU, on which every launch would otherwise fail.
qc_status check_has_code(const cudaDeviceProp &gpu, qc_error *error);
