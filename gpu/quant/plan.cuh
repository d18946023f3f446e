// Checking a call and turning it into a Job.
#pragma once

#include "quant/job.cuh"

qc_status plan_cast(const qc_call *call, Job *job, qc_error *error);
qc_status plan_scale(const qc_call *call, Job *job, qc_error *error);
qc_status plan_quantize(const qc_call *call, bool transcode, Job *job, qc_error *error);
qc_status plan_dequantize(const qc_call *call, Job *job, qc_error *error);

Matrix matrix_of(const qc_tensor *tensor);
