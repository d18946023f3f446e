#include "common/device.h"

#include <cstdint>
#include <cstring>

#include "common/has_code.h"

constexpr size_t staging_bytes = size_t{4} << 20;
constexpr size_t staging_alignment = 256;

qc_status device_open(int index, Device *device, qc_device *description, qc_error *error) {
    int count = 0;
    cudaError_t counted = cudaGetDeviceCount(&count);
    if (counted != cudaSuccess || count == 0)
        return report(QC_UNSUPPORTED, error, "no usable GPU (%s)",
                      counted == cudaSuccess ? "CUDA sees no device" : cudaGetErrorString(counted));
    if (index >= count)
        return report(QC_INVALID, error, "there is no GPU %d: CUDA sees %d", index, count);

    cudaDeviceProp properties;
    int driver = 0;
    int runtime = 0;
    RETURN_UNLESS_CUDA(cudaSetDevice(index));
    RETURN_UNLESS_CUDA(cudaGetDeviceProperties(&properties, index));
    RETURN_UNLESS_OK(check_has_code(properties, error));
    RETURN_UNLESS_CUDA(cudaDriverGetVersion(&driver));
    RETURN_UNLESS_CUDA(cudaRuntimeGetVersion(&runtime));
    RETURN_UNLESS_CUDA(cudaStreamCreateWithFlags(&device->stream, cudaStreamNonBlocking));
    RETURN_UNLESS_CUDA(cudaMallocHost(&device->staging, staging_bytes));
    device->major = properties.major;
    device->minor = properties.minor;

    // Sweeps allocate for every case. The pool keeps what they free, which saves a call to the driver each time.
    cudaMemPool_t pool;
    uint64_t keep_bytes = UINT64_C(8) << 30;
    RETURN_UNLESS_CUDA(cudaDeviceGetDefaultMemPool(&pool, index));
    RETURN_UNLESS_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_bytes));

    snprintf(description->name, sizeof description->name, "%.100s", properties.name);
    snprintf(description->driver, sizeof description->driver, "CUDA %d.%d, sm_%d%d", driver / 1000,
             driver % 1000 / 10, properties.major, properties.minor);
    snprintf(description->libraries, sizeof description->libraries, "CUDA runtime %d.%d", runtime / 1000,
             runtime % 1000 / 10);
    description->cache_bytes = properties.l2CacheSize;
    return QC_OK;
}

// Teardown has nobody to report to, and follows whichever error ended the run.
void device_close(Device *device) {
    (void)cudaFree(device->workspace);
    (void)cudaFreeHost(device->staging);
    if (device->stream)
        (void)cudaStreamDestroy(device->stream);
}

qc_status device_reserve_workspace(Device *device, size_t bytes, qc_error *error) {
    if (bytes <= device->workspace_bytes)
        return QC_OK;
    RETURN_UNLESS_CUDA(cudaFree(device->workspace));
    device->workspace = nullptr;
    device->workspace_bytes = 0;
    RETURN_UNLESS_CUDA(cudaMalloc(&device->workspace, bytes));
    device->workspace_bytes = bytes;
    return QC_OK;
}

static cudaStream_t stream_of(void *state) {
    return static_cast<Device *>(state)->stream;
}

qc_status device_allocate(void *state, size_t bytes, void **memory, qc_error *error) {
    cudaError_t result = cudaMallocAsync(memory, bytes, stream_of(state));
    if (result != cudaErrorMemoryAllocation)
        return cuda_status(result, "allocating device memory", error);
    (void)cudaGetLastError(); // or the next launch would report it
    return report(QC_UNSUPPORTED, error, "the GPU has no room for %zu more bytes", bytes);
}

void device_release(void *state, void *memory) {
    // A failure here is sticky, so the next call that can report it does.
    (void)cudaFreeAsync(memory, stream_of(state));
}

static qc_status copy(void *state, void *to, const void *from, size_t bytes, cudaMemcpyKind kind, qc_error *error) {
    auto *device = static_cast<Device *>(state);
    RETURN_UNLESS_CUDA(cudaMemcpyAsync(to, from, bytes, kind, device->stream));
    RETURN_UNLESS_OK(cuda_status(cudaStreamSynchronize(device->stream), "copying", error));
    device->staged_bytes = 0;
    return QC_OK;
}

// A small upload does not wait. A case's uploads, fills and kernel then reach the GPU in one turn of its context.
qc_status device_upload(void *state, void *to, const void *from, size_t bytes, qc_error *error) {
    auto *device = static_cast<Device *>(state);
    if (bytes > staging_bytes - device->staged_bytes)
        return copy(state, to, from, bytes, cudaMemcpyHostToDevice, error);
    char *staged = device->staging + device->staged_bytes;
    memcpy(staged, from, bytes);
    device->staged_bytes += (bytes + staging_alignment - 1) / staging_alignment * staging_alignment;
    return cuda_status(cudaMemcpyAsync(to, staged, bytes, cudaMemcpyHostToDevice, device->stream), "copying",
                       error);
}

qc_status device_download(void *state, void *to, const void *from, size_t bytes, qc_error *error) {
    auto *device = static_cast<Device *>(state);
    if (bytes > staging_bytes)
        return copy(state, to, from, bytes, cudaMemcpyDeviceToHost, error);
    RETURN_UNLESS_OK(copy(state, device->staging, from, bytes, cudaMemcpyDeviceToHost, error));
    memcpy(to, device->staging, bytes);
    return QC_OK;
}

qc_status device_fill(void *state, void *to, uint8_t byte, size_t bytes, qc_error *error) {
    return cuda_status(cudaMemsetAsync(to, byte, bytes, stream_of(state)), "filling device memory", error);
}

qc_status device_pin(void *, void *host, size_t bytes, int pinned, qc_error *error) {
    return cuda_status(pinned ? cudaHostRegister(host, bytes, 0) : cudaHostUnregister(host), "page-locking", error);
}

namespace {
struct Replay {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    cudaEvent_t start = nullptr, stop = nullptr;

    ~Replay() {
        if (executable)
            (void)cudaGraphExecDestroy(executable);
        if (graph)
            (void)cudaGraphDestroy(graph);
        if (start)
            (void)cudaEventDestroy(start);
        if (stop)
            (void)cudaEventDestroy(stop);
    }
};
} // namespace

qc_status device_time(void *state, Enqueue enqueue, const qc_call *const *calls, size_t count, double *seconds,
                      size_t samples, qc_error *error) {
    cudaStream_t stream = stream_of(state);
    Replay replay;
    RETURN_UNLESS_CUDA(cudaEventCreate(&replay.start));
    RETURN_UNLESS_CUDA(cudaEventCreate(&replay.stop));

    RETURN_UNLESS_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    qc_status status = QC_OK;
    for (size_t i = 0; i < count && status == QC_OK; i++)
        status = enqueue(state, calls[i], error);
    cudaError_t captured = cudaStreamEndCapture(stream, &replay.graph);
    RETURN_UNLESS_OK(status);
    RETURN_UNLESS_OK(cuda_status(captured, "capturing a graph", error));
    RETURN_UNLESS_CUDA(cudaGraphInstantiate(&replay.executable, replay.graph));

    for (size_t i = 0; i < samples; i++) {
        // The first replay warms up, and keeps the GPU busy while the host enqueues the timed one.
        RETURN_UNLESS_CUDA(cudaGraphLaunch(replay.executable, stream));
        RETURN_UNLESS_CUDA(cudaEventRecord(replay.start, stream));
        RETURN_UNLESS_CUDA(cudaGraphLaunch(replay.executable, stream));
        RETURN_UNLESS_CUDA(cudaEventRecord(replay.stop, stream));
        RETURN_UNLESS_CUDA(cudaEventSynchronize(replay.stop));
        float milliseconds = 0;
        RETURN_UNLESS_CUDA(cudaEventElapsedTime(&milliseconds, replay.start, replay.stop));
        seconds[i] = milliseconds * 1e-3;
    }
    return QC_OK;
}
