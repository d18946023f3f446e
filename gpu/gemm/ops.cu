// The ops dot, gemm and grouped-gemm: plan, share out the workspace, launch.
#include "cuda/ops.h"

#include <algorithm>

#include "gemm/feed.cuh"
#include "gemm/kernels.cuh"

namespace {
constexpr int64_t WORKSPACE_ALIGNMENT = 256;

qc_status find_target(Target *target, qc_error *error) {
    int device = 0;
    int major = 0;
    int minor = 0;
    RETURN_UNLESS_CUDA(cudaGetDevice(&device));
    RETURN_UNLESS_CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
    RETURN_UNLESS_CUDA(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device));
    RETURN_UNLESS_CUDA(cudaDeviceGetAttribute(&target->sms, cudaDevAttrMultiProcessorCount, device));
    target->capability = 10 * major + minor;
    return QC_OK;
}

// With no GPU, a query answers for Hopper, which needs the most workspace.
int capability_for_queries() {
    Target target = {};
    if (find_target(&target, nullptr) == QC_OK)
        return target.capability;
    (void)cudaGetLastError();
    return HOPPER;
}

// The fast kernels read aligned rows of a type that the hardware multiplies. Any other factor gets such a copy.
qc_status prepare_factor(Factor *factor, const Encoding *encoding, int k, Launch *launch, const Target &target,
                         qc_error *error) {
    if (!encoding->has_inner_scales() && rows_align(factor->data, factor->stride, 16) &&
        factor->stride < MOST_MAP_STRIDE)
        return QC_OK;
    Type type = multiplied_type(*encoding);
    int64_t stride = pad_to(int64_t{k} * element_bytes(type), STAGE_K_BYTES);
    size_t offset = launch->needed_bytes;
    launch->needed_bytes += pad_to(stride * factor->rows, WORKSPACE_ALIGNMENT);
    if (launch->dry)
        return QC_OK;
    uint8_t *copy = static_cast<uint8_t *>(launch->workspace) + offset;
    RETURN_UNLESS_OK(launch_repack(*factor, *encoding, k, copy, stride, target, error));
    factor->data = copy;
    factor->stride = stride;
    return QC_OK;
}
} // namespace

qc_status describe_gemm(const qc_call *call, int capability, qc_declaration *declaration, qc_error *error) {
    Job job;
    Plan plan;
    RETURN_UNLESS_OK(make_job(call, &job, error));
    RETURN_UNLESS_OK(make_plan(call, job, capability ? capability : capability_for_queries(), &plan, error));
    if (declaration->arithmetic)
        *declaration->arithmetic = plan.order;
    snprintf(declaration->kernel, sizeof declaration->kernel, "%s", plan.variant->name);
    declaration->emulated = job.b.has_inner_scales();
    return QC_OK;
}

qc_status op_gemm(const qc_call *call, Launch *launch, qc_error *error) {
    Job job;
    Plan plan;
    Target target = {launch->stream};
    RETURN_UNLESS_OK(make_job(call, &job, error));
    if (launch->dry)
        target.capability = capability_for_queries();
    else
        RETURN_UNLESS_OK(find_target(&target, error));
    RETURN_UNLESS_OK(make_plan(call, job, target.capability, &plan, error));
    target.sms = std::max(target.sms - plan.sm_margin, 1);
    job.promote = static_cast<int>(plan.order.promote);
    job.round_inputs = plan.order.scale_at == QC_SCALE_INPUTS;

    Family family = plan.variant->family;
    Product &p = job.whole;
    launch->needed_bytes = 0;
    if (job.grouped) {
        launch->needed_bytes = family == Family::GROUPED ? grouped_workspace_bytes() : sizeof *job.status;
        job.status = static_cast<int32_t *>(launch->workspace);
    } else if (p.a.rows == 0 || p.n == 0) {
        return QC_OK;
    } else if (family != Family::PLAIN && family != Family::DOT) {
        RETURN_UNLESS_OK(prepare_factor(&p.a, &job.a, p.k, launch, target, error));
        RETURN_UNLESS_OK(prepare_factor(&p.b, &job.b, p.k, launch, target, error));
    }
    if (launch->dry)
        return QC_OK;
    switch (family) {
    case Family::GEMV:
        return launch_gemv(job, plan, target, error);
    case Family::NARROW:
        return launch_narrow(job, plan, target, error);
    case Family::WIDE:
        return launch_wide(job, plan, target, error);
    case Family::GROUPED:
        return launch_grouped(job, target, error);
    case Family::DOT:
        return launch_dot(job, target, error);
    default:
        return launch_plain(job, plan, target, error);
    }
}
