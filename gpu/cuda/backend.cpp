// The `cuda` backend: our kernels, behind the header that any plug-in uses.
#include <quantcheck/cuda.h>

#include <cstring>
#include <new>

#include "common/ceiling.h"
#include "common/device.h"

static void close_backend(void *state) {
    device_close(static_cast<Device *>(state));
    delete static_cast<Device *>(state);
}

static qc_status open_backend(int index, void **state, qc_device *description, qc_error *error) {
    auto *device = new (std::nothrow) Device();
    if (!device)
        return report(QC_FAILED, error, "out of memory");
    qc_status status = device_open(index, device, description, error);
    if (status != QC_OK)
        close_backend(device);
    else
        *state = device;
    return status;
}

static qc_status supports(void *, const qc_call *call, qc_error *reason) {
    size_t bytes = 0;
    return is_ceiling(call) ? QC_OK : qc_cuda_workspace_bytes(call, &bytes, reason);
}

static qc_status declare(void *, const qc_call *call, qc_declaration *declaration, qc_error *reason) {
    return qc_cuda_describe(call, 0, declaration, reason);
}

static qc_status reserve(Device *device, const qc_call *call, size_t *bytes, qc_error *error) {
    *bytes = 0;
    if (!is_ceiling(call))
        RETURN_UNLESS_OK(qc_cuda_workspace_bytes(call, bytes, error));
    return device_reserve_workspace(device, *bytes, error);
}

static qc_status enqueue(void *state, const qc_call *call, qc_error *error) {
    auto *device = static_cast<Device *>(state);
    if (is_ceiling(call))
        return launch_ceiling(call, device->stream, error);
    return qc_cuda_launch(call, device->workspace, device->workspace_bytes, device->stream, error);
}

static qc_status check_group_status(Device *device, const qc_call *call, qc_error *error) {
    int32_t status = 0;
    RETURN_UNLESS_OK(device_download(device, &status, device->workspace, sizeof status, error));
    if (status && !call->in_groups)
        return report(QC_INVALID, error, "entry %d of %s is out of range", status - 1,
                      call->in_counts ? "in.counts" : "in.row_groups");
    return status ? report(QC_INVALID, error, "group %d has a size out of range, or overruns a buffer", status - 1)
                  : QC_OK;
}

static qc_status run(void *state, const qc_call *call, qc_error *error) {
    auto *device = static_cast<Device *>(state);
    size_t bytes;
    RETURN_UNLESS_OK(reserve(device, call, &bytes, error));
    // The workspace may hold anything, so a test must not find it clean.
    if (bytes > 0)
        RETURN_UNLESS_CUDA(cudaMemsetAsync(device->workspace, 0x7B, bytes, device->stream));
    RETURN_UNLESS_OK(enqueue(state, call, error));
    RETURN_UNLESS_OK(cuda_status(cudaStreamSynchronize(device->stream), "running the kernel", error));
    return strcmp(call->op, "grouped-gemm") == 0 ? check_group_status(device, call, error) : QC_OK;
}

static qc_status time_calls(void *state, const qc_call *const *calls, size_t count, double *seconds, size_t samples,
                            qc_error *error) {
    size_t bytes;
    for (size_t i = 0; i < count; i++)
        RETURN_UNLESS_OK(reserve(static_cast<Device *>(state), calls[i], &bytes, error));
    return device_time(state, enqueue, calls, count, seconds, samples, error);
}

const qc_backend quantcheck_backend = {
    QC_BACKEND_SIZES,
    .name = "cuda",
    .summary = "quantcheck's own GPU kernels",
    .strict = 1,
    .open = open_backend,
    .close = close_backend,
    .supports = supports,
    .declare = declare,
    .run = run,
    .allocate = device_allocate,
    .release = device_release,
    .upload = device_upload,
    .download = device_download,
    .fill = device_fill,
    .pin = device_pin,
    .time = time_calls,
};
