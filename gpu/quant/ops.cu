// Choosing the kernels for a quantizing op.
#include "cuda/ops.h"
#include "quant/plan.cuh"

namespace {
enum class Kernel {
    UNIFORM,
    ROW_BLOCKS,
    WHOLE_ROWS,
    COLUMN_BLOCKS,
    SQUARE_BLOCKS,
    ANY_BLOCKS
};

bool shift_within(const Extent &extent, int lowest, int highest) {
    return extent.shift >= lowest && extent.shift <= highest;
}

Kernel choose_kernel(const Job &job, const Quantized &out) {
    bool one_block = out.height.count == 1 && out.width.count == 1 && !out.repeated;
    if (one_block)
        return Kernel::UNIFORM;
    if (job.rows == 0 || job.cols == 0 || job.scaling.method == QC_METHOD_GIVEN)
        return Kernel::ANY_BLOCKS;
    if (out.height.size == out.width.size && shift_within(out.width, 4, 7))
        return Kernel::SQUARE_BLOCKS;
    if (out.columnwise)
        return out.width.size == 1 && shift_within(out.height, 4, 7) ? Kernel::COLUMN_BLOCKS : Kernel::ANY_BLOCKS;
    if (out.height.size == 1 && shift_within(out.width, 4, 9))
        return Kernel::ROW_BLOCKS;
    return out.height.size == 1 && out.width.count == 1 && job.cols <= WHOLE_ROW_LIMIT ? Kernel::WHOLE_ROWS
                                                                                       : Kernel::ANY_BLOCKS;
}

bool has_formula_or_packing(const qc_recipe *recipe) {
    return recipe && recipe->size >= sizeof *recipe && (recipe->formula || recipe->packing);
}

size_t block_workspace_bytes(const Job &job, const Quantized &out) {
    return choose_kernel(job, out) == Kernel::ANY_BLOCKS ? out.height.count * out.width.count * sizeof(float) : 0;
}

cudaError_t launch_kernel(Kernel kernel, const Job &job, uint32_t *workspace, cudaStream_t stream) {
    switch (kernel) {
    case Kernel::UNIFORM:
        if (job.scaling.method == QC_METHOD_GIVEN)
            return launch_uniform(
                job, {UniformScale::GIVEN, reinterpret_cast<float *>(job.first.scales), 0, job.rows}, stream);
        return launch_uniform(job, {UniformScale::AMAX, nullptr, 0, job.rows}, stream);
    case Kernel::ROW_BLOCKS:
        return launch_row_blocks(job, stream);
    case Kernel::WHOLE_ROWS:
        return launch_whole_rows(job, stream);
    case Kernel::COLUMN_BLOCKS:
        return launch_column_blocks(job, stream);
    case Kernel::SQUARE_BLOCKS:
        return launch_square_blocks(job, stream);
    default:
        return launch_any_blocks(job, workspace + AMAX_SLOT_BYTES / sizeof *workspace, stream);
    }
}

qc_status launch_job(const qc_call *call, Job job, bool both, const Launch *launch, qc_error *error) {
    auto *workspace = static_cast<uint32_t *>(launch->workspace);
    if (job.scaling.method == QC_METHOD_DELAYED)
        return cuda_status(launch_delayed(job, call, workspace, launch->stream), "delayed scaling", error);

    Kernel first = choose_kernel(job, job.first);
    Kernel second = both ? choose_kernel(job, job.second) : first;
    bool uniform = first == Kernel::UNIFORM || second == Kernel::UNIFORM;
    if (job.scaling.global == QC_GLOBAL_DYNAMIC || (uniform && job.scaling.method != QC_METHOD_GIVEN))
        RETURN_UNLESS_OK(take_tensor_amax(&job, launch->workspace, launch->stream, error));
    if (first != Kernel::UNIFORM && second != Kernel::UNIFORM && suits_nvfp4_kernel(job))
        return cuda_status(launch_nvfp4(job, launch->stream), "quantize", error);
    bool one_pass = !both || (first == Kernel::ROW_BLOCKS && second == Kernel::COLUMN_BLOCKS) ||
                    (first == Kernel::SQUARE_BLOCKS && second == Kernel::SQUARE_BLOCKS);
    if (!one_pass) {
        Quantized columnwise = job.second;
        job.second = {{nullptr, 0, true}};
        job.follows_amax &= first == Kernel::UNIFORM || job.scaling.global == QC_GLOBAL_DYNAMIC;
        RETURN_UNLESS_CUDA(launch_kernel(first, job, workspace, launch->stream));
        job.first = columnwise;
        job.follows_amax = false;
    }
    return cuda_status(launch_kernel(second, job, workspace, launch->stream), "quantize", error);
}

// Each direction is a job of its own, and the columnwise one reads the transform.
qc_status launch_transformed(const qc_call *call, Job job, bool both, const Matrix &transformed,
                             const Launch *launch, qc_error *error) {
    RETURN_UNLESS_CUDA(launch_hadamard(job, transformed, launch->stream));
    Quantized columnwise = both ? job.second : job.first;
    job.second = {{nullptr, 0, true}};
    if (both) {
        RETURN_UNLESS_OK(launch_job(call, job, false, launch, error));
        const qc_tensor *global = call->out_global_scale_columnwise;
        job.scaling.global_out = global ? static_cast<float *>(global->data) : nullptr;
    }
    job.first = columnwise;
    job.source = {transformed, Type::BF16, nullptr, 0};
    job.scaling.cap = call->recipe->cap_at_input ? 0x1.FEp127F : FLT_MAX;
    return launch_job(call, job, false, launch, error);
}

qc_status quantize(const qc_call *call, bool transcode, Launch *launch, qc_error *error) {
    Job job;
    RETURN_UNLESS_OK(plan_quantize(call, transcode, &job, error));
    bool both = call->recipe->direction == QC_BOTH_DIRECTIONS;
    launch->needed_bytes = AMAX_SLOT_BYTES + max(block_workspace_bytes(job, job.first),
                                                 both ? block_workspace_bytes(job, job.second) : 0);
    if (!call->recipe->hadamard || call->recipe->direction == QC_ROWWISE)
        return launch->dry ? QC_OK : launch_job(call, job, both, launch, error);
    int64_t start = pad_to(launch->needed_bytes, 256), stride = pad_to(job.cols, UNIT) * 2;
    launch->needed_bytes = start + job.rows * stride;
    if (launch->dry)
        return QC_OK;
    return launch_transformed(call, job, both, {static_cast<uint8_t *>(launch->workspace) + start, stride, true},
                              launch, error);
}
} // namespace

qc_status op_quantize(const qc_call *call, Launch *launch, qc_error *error) {
    if (!has_formula_or_packing(call->recipe))
        return quantize(call, false, launch, error);
    return (is_weight_recipe(call->recipe) ? quantize_weight : quantize_by_formula)(call, launch, error);
}

qc_status op_transcode(const qc_call *call, Launch *launch, qc_error *error) {
    return quantize(call, true, launch, error);
}

qc_status op_cast(const qc_call *call, Launch *launch, qc_error *error) {
    Job job;
    RETURN_UNLESS_OK(plan_cast(call, &job, error));
    if (launch->dry)
        return QC_OK;
    return cuda_status(launch_uniform(job, {UniformScale::ONE, nullptr, 0, job.rows}, launch->stream), "cast",
                       error);
}

qc_status op_scale(const qc_call *call, Launch *launch, qc_error *error) {
    Job job;
    RETURN_UNLESS_OK(plan_scale(call, &job, error));
    launch->needed_bytes = AMAX_SLOT_BYTES;
    if (launch->dry)
        return QC_OK;
    if (job.scaling.global == QC_GLOBAL_DYNAMIC)
        RETURN_UNLESS_OK(take_tensor_amax(&job, launch->workspace, launch->stream, error));
    return cuda_status(launch_scales_alone(job, launch->stream), "scale", error);
}

qc_status op_dequantize(const qc_call *call, Launch *launch, qc_error *error) {
    if (has_formula_or_packing(call->recipe))
        return dequantize_weight(call, launch, error);
    Job job;
    RETURN_UNLESS_OK(plan_dequantize(call, &job, error));
    if (launch->dry)
        return QC_OK;
    return cuda_status(
        launch_dequantize(job, matrix_of(call->out_x), type_named(call->out_x->type), launch->stream), "dequantize",
        error);
}
