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

// Null in a dry run.
template <class T>
T *take_workspace(Launch *launch, int64_t bytes) {
    size_t offset = pad_to(launch->needed_bytes, WORKSPACE_ALIGNMENT);
    launch->needed_bytes = offset + pad_to(bytes, WORKSPACE_ALIGNMENT);
    return launch->dry ? nullptr : reinterpret_cast<T *>(static_cast<uint8_t *>(launch->workspace) + offset);
}

// The fast kernels read aligned rows of a type that the hardware multiplies. Any other factor gets such a copy.
qc_status prepare_factor(const Job &job, Factor *factor, const Encoding &encoding, Launch *launch,
                         const Target &target, qc_error *error) {
    int k = job.whole.k;
    if (factor->rows == 0 || k == 0 ||
        (!encoding.has_inner_scales && rows_align(factor->data, factor->stride, 16) &&
         factor->stride < MOST_MAP_STRIDE))
        return QC_OK;
    int64_t stride = pad_to(int64_t{k} * element_bytes(encoding.multiplied), STAGE_K_BYTES);
    auto *copy = take_workspace<uint8_t>(launch, stride * factor->rows);
    if (launch->dry)
        return QC_OK;
    RETURN_UNLESS_OK(launch_repack(*factor, encoding, k, job.widens_b && encoding.has_inner_scales, copy, stride,
                                   target, error));
    factor->data = copy;
    factor->stride = stride;
    return QC_OK;
}

qc_status prepare_row_sums(const Factor &factor, Encoding *encoding, int k, Launch *launch, const Target &target,
                           qc_error *error) {
    auto *sums = take_workspace<int32_t>(launch, sizeof(int32_t) * factor.rows);
    encoding->row_sums = sums;
    return launch->dry ? QC_OK : launch_row_sums(factor, k, sums, target, error);
}

// The passes that come before the kernel, each into its part of the workspace.
qc_status prepare(const qc_call *call, Family family, Job *job, Launch *launch, const Target &target,
                  qc_error *error) {
    Product &p = job->whole;
    if (job->experts.count) {
        int count = job->experts.count;
        int64_t most_runs = call->in_counts ? count * divide_up(p.a.rows / count, MOST_RUN_ROWS) : p.a.rows;
        job->experts.list = take_workspace<RunList>(launch, sizeof(RunList) + most_runs * sizeof(ExpertRun));
        if (!launch->dry)
            RETURN_UNLESS_OK(launch_list_runs(*job, target, error));
    }
    if (job->is_integer && call->in_zero_point_b)
        RETURN_UNLESS_OK(prepare_row_sums(p.a, &job->a, p.k, launch, target, error));
    if (job->is_integer && call->in_zero_point_a)
        RETURN_UNLESS_OK(prepare_row_sums(p.b, &job->b, p.k, launch, target, error));
    if (family == Family::PLAIN || family == Family::DOT || (job->grouped && !job->experts.count))
        return QC_OK;
    RETURN_UNLESS_OK(prepare_factor(*job, &p.a, job->a, launch, target, error));
    return prepare_factor(*job, &p.b, job->b, launch, target, error);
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
    declaration->emulated = job.b.has_inner_scales;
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
    const Product &p = job.whole;
    launch->needed_bytes = 0;
    if (job.grouped) {
        bool makes_maps = family == Family::GROUPED && !job.experts.count;
        launch->needed_bytes = makes_maps ? grouped_workspace_bytes() : sizeof *job.status;
        job.status = static_cast<int32_t *>(launch->workspace);
    } else if (p.a.rows == 0 || p.n == 0) {
        return QC_OK;
    }
    RETURN_UNLESS_OK(prepare(call, family, &job, launch, target, error));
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
        return job.experts.count ? launch_wide(job, plan, target, error) : launch_grouped(job, target, error);
    case Family::DOT:
        return launch_dot(job, target, error);
    default:
        return launch_plain(job, plan, target, error);
    }
}
