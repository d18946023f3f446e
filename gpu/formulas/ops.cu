// Checking a call that has a formula, and choosing its kernels.
#include <cstring>

#include "cuda/ops.h"
#include "formulas/job.cuh"
#include "formulas/text.h"
#include "quant/plan.cuh"

namespace {
// An operand that is listed by name comes before its field.
const qc_tensor *operand(const qc_call *call, const char *name, const qc_tensor *field = nullptr) {
    for (int64_t i = 0; call->operands && i < call->operand_count; i++)
        if (call->operands[i].name && strcmp(call->operands[i].name, name) == 0)
            return call->operands[i].tensor;
    return field;
}

template <class Pointer>
qc_status bind_dense(const qc_tensor *tensor, const char *name, Type type, int64_t rows, int64_t cols,
                     Pointer *data, qc_error *error) {
    RETURN_UNLESS_OK(require_dense(tensor, name, type, rows, cols, error));
    *data = static_cast<Pointer>(tensor->data);
    return QC_OK;
}

qc_status bind_matrix(const qc_tensor *tensor, const char *name, Type type, const Job &base, Matrix *matrix,
                      qc_error *error) {
    RETURN_UNLESS_OK(require_shape(tensor, name, type, base.rows, base.cols, error));
    *matrix = matrix_of(tensor);
    return QC_OK;
}

qc_status find_formula(const qc_recipe *recipe, Formula *formula, qc_error *error) {
    uint64_t fingerprint = read_formula(recipe->formula).fingerprint;
    for (const Formula &known : FORMULAS)
        if (known.fingerprint == fingerprint) {
            *formula = known;
            if (recipe->method != QC_METHOD_FORMULA || recipe->direction != QC_ROWWISE)
                return report(QC_INVALID, error, "a formula needs the method QC_METHOD_FORMULA, and no direction");
            return require_stated_block(recipe, error);
        }
    return report(QC_UNSUPPORTED, error, "this formula has no GPU code");
}

qc_status plan_norm(const qc_call *call, FormulaJob *job, qc_error *error) {
    const Job &base = job->base;
    if (operand(call, "in.row_sum"))
        return report(QC_UNSUPPORTED, error, "the GPU code takes its own row sums, and no in.row_sum");
    const qc_tensor *weight = operand(call, "in.weight");
    RETURN_UNLESS_OK(require_tensor(weight, "in.weight", error));
    job->weight = {matrix_of(weight), type_named(weight->type)};
    if (!is_wide(job->weight.type))
        return report(QC_INVALID, error, "in.weight must be f32, bf16 or f16");
    RETURN_UNLESS_OK(require_shape(weight, "in.weight", job->weight.type, 1, base.cols, error));
    if (job->formula.steps.activation != Activation::NORM_OF_SUM)
        return QC_OK;
    RETURN_UNLESS_OK(bind_matrix(operand(call, "in.residual", call->in_residual), "in.residual", base.source.type,
                                 base, &job->residual, error));
    return bind_matrix(operand(call, "out.residual"), "out.residual", base.source.type, base, &job->new_residual,
                       error);
}

qc_status plan_scales(const qc_call *call, FormulaJob *job, qc_error *error) {
    const qc_recipe *recipe = call->recipe;
    if (job->formula.steps.scope == Scope::GIVEN)
        return bind_dense(operand(call, "in.scale", call->in_scale), "in.scale", Type::F32, 1, 1, &job->given_scale,
                          error);
    if (recipe->block_rows == 1 && recipe->block_cols == 1)
        return report(QC_UNSUPPORTED, error, "a block of one element has no GPU code");
    Quantized &out = job->base.first;
    out.height = plan_extent(recipe->block_rows, job->base.rows);
    out.width = plan_extent(recipe->block_cols, job->base.cols);
    out.columnwise = recipe->block_cols == 1;
    out.f32_scales = true;
    RETURN_UNLESS_OK(plan_scale_map(recipe, operand(call, "out.scale", call->out_scale), Type::F32,
                                    out.height.count, out.width.count, &out, error));
    if (job->formula.bounded)
        RETURN_UNLESS_OK(bind_dense(operand(call, "in.bound"), "in.bound", Type::F32, 1, 1, &job->bound, error));
    if (job->formula.steps.order != Order::ZERO_POINT)
        return QC_OK;
    return bind_dense(operand(call, "out.zero_point", call->out_zero_point), "out.zero_point", Type::I32,
                      out.height.count, out.width.count, &job->zero_points, error);
}

qc_status plan_counts(const qc_tensor *counts, FormulaJob *job, qc_error *error) {
    RETURN_UNLESS_OK(require_tensor(counts, "in.counts", error));
    int64_t experts = counts->cols, rows = job->base.rows;
    RETURN_UNLESS_OK(bind_dense(counts, "in.counts", Type::I32, 1, experts, &job->counts, error));
    if (experts ? rows % experts != 0 : rows != 0)
        return report(QC_INVALID, error, "%ld rows do not divide among %ld experts", rows, experts);
    job->expert_rows = experts ? static_cast<uint32_t>(rows / experts) : 0;
    const Extent &height = job->base.first.height;
    if (experts > 1 && height.count > 1 && job->expert_rows % height.size != 0)
        return report(QC_INVALID, error, "a block of %ld rows would span two experts", height.size);
    return QC_OK;
}

qc_status plan_formula(const qc_call *call, FormulaJob *job, qc_error *error) {
    *job = {};
    Job &base = job->base;
    RETURN_UNLESS_OK(find_formula(call->recipe, &job->formula, error));
    const Steps &steps = job->formula.steps;
    RETURN_UNLESS_OK(plan_wide_source(call->in_x, "in.x", &base, error));
    if (is_silu(steps.activation)) {
        if (base.cols % 2 != 0)
            return report(QC_INVALID, error, "the formula halves the columns, and in.x has %ld", base.cols);
        base.cols /= 2;
    }
    RETURN_UNLESS_OK(bind_matrix(operand(call, "out.q", call->out_q), "out.q",
                                 is_e4m3(steps.codes) ? Type::E4M3 : Type::INT8, base, &base.first.codes, error));
    if (is_norm(steps.activation))
        RETURN_UNLESS_OK(plan_norm(call, job, error));
    RETURN_UNLESS_OK(plan_scales(call, job, error));
    const qc_tensor *counts = operand(call, "in.counts", call->in_counts);
    return counts ? plan_counts(counts, job, error) : QC_OK;
}

bool has_tuned_block(const FormulaJob &job, int length) {
    const Quantized &out = job.base.first;
    switch (job.formula.steps.scope) {
    case Scope::GIVEN:
        return true;
    case Scope::TENSOR:
        return out.height.count == 1 && out.width.count == 1 && !job.counts;
    case Scope::ROW:
        return out.height.size == 1 && out.width.count == 1;
    default:
        return out.height.size == 1 && out.width.shift >= 0 && out.width.size >= length &&
               out.width.size <= 32 * length;
    }
}

bool suits_tuned_kernels(const FormulaJob &job) {
    const Job &base = job.base;
    const Steps &steps = job.formula.steps;
    int length = chunk_length(base.source.type, steps.activation);
    if (is_norm(steps.activation) && !(job.weight.type == base.source.type && job.weight.matrix.vectorised))
        return false;
    if (steps.activation == Activation::NORM_OF_SUM && !(job.residual.vectorised && job.new_residual.vectorised))
        return false;
    return base.rows > 0 && base.cols > 0 && base.cols % UNIT == 0 && base.source.matrix.vectorised &&
           base.first.codes.vectorised && has_tuned_block(job, length) &&
           (!needs_whole_rows(steps) || base.cols <= MOST_ROW_THREADS * DEPTH * length);
}

qc_status launch_tuned(FormulaJob job, const Launch *launch, qc_error *error) {
    if (job.formula.steps.scope == Scope::TENSOR) {
        job.base.scaling.skip_nan = true;
        RETURN_UNLESS_OK(take_tensor_amax(&job.base, launch->workspace, launch->stream, error));
    }
    return cuda_status(
        (needs_whole_rows(job.formula.steps) ? launch_formula_rows : launch_formula_patches)(job, launch->stream),
        "quantize", error);
}
} // namespace

// The workspace is always large enough for the general kernels, so its size does not depend on any pointer.
qc_status quantize_by_formula(const qc_call *call, Launch *launch, qc_error *error) {
    FormulaJob job;
    RETURN_UNLESS_OK(plan_formula(call, &job, error));
    launch->needed_bytes = max(general_formula_bytes(job), AMAX_SLOT_BYTES);
    if (launch->dry)
        return QC_OK;
    if (suits_tuned_kernels(job))
        return launch_tuned(job, launch, error);
    return cuda_status(launch_general_formula(job, launch->workspace, launch->stream), "quantize", error);
}
