// The ops of the `cuda` backend. Each either sizes its workspace or launches, after the same checks.
#pragma once

#include <quantcheck/backend.h>

#include "common/status.h"

struct Launch {
    bool dry; // only check the call, and set `needed_bytes`
    size_t needed_bytes;
    void *workspace;
    cudaStream_t stream;
};

qc_status op_cast(const qc_call *call, Launch *launch, qc_error *error);
qc_status op_scale(const qc_call *call, Launch *launch, qc_error *error);
qc_status op_quantize(const qc_call *call, Launch *launch, qc_error *error);
qc_status op_transcode(const qc_call *call, Launch *launch, qc_error *error);
qc_status op_dequantize(const qc_call *call, Launch *launch, qc_error *error);
qc_status op_swizzle(const qc_call *call, Launch *launch, qc_error *error);
qc_status op_unswizzle(const qc_call *call, Launch *launch, qc_error *error);
qc_status op_approximate(const qc_call *call, Launch *launch, qc_error *error);
qc_status op_gemm(const qc_call *call, Launch *launch, qc_error *error); // also dot and grouped-gemm

// quantize and dequantize, for a recipe that has a formula or a packing: the weight formats, and vLLM's quantizers.
bool is_weight_recipe(const qc_recipe *recipe);
qc_status quantize_weight(const qc_call *call, Launch *launch, qc_error *error);
qc_status dequantize_weight(const qc_call *call, Launch *launch, qc_error *error);
qc_status quantize_by_formula(const qc_call *call, Launch *launch, qc_error *error);

qc_status describe_gemm(const qc_call *call, int capability, qc_declaration *declaration, qc_error *error);
