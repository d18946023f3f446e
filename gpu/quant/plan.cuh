// Checking a call and turning it into a Job.
#pragma once

#include "quant/job.cuh"

qc_status plan_cast(const qc_call *call, Job *job, qc_error *error);
qc_status plan_scale(const qc_call *call, Job *job, qc_error *error);
qc_status plan_quantize(const qc_call *call, bool transcode, Job *job, qc_error *error);
qc_status plan_dequantize(const qc_call *call, Job *job, qc_error *error);

// Sets the job's size and source from a tensor of f32, bf16 or f16.
qc_status plan_wide_source(const qc_tensor *tensor, const char *name, Job *job, qc_error *error);
// Binds `down` x `across` scales, in the recipe's layout and the direction that `out` has.
qc_status plan_scale_map(const qc_recipe *recipe, const qc_tensor *scales, Type type, int64_t down, int64_t across,
                         Quantized *out, qc_error *error);
Extent plan_extent(int64_t block, int64_t length);
Matrix matrix_of(const qc_tensor *tensor);
