/* What the tests that call the library on a GPU share. */
#ifndef ON_DEVICE_H
#define ON_DEVICE_H

#include <cuda_runtime_api.h>
#include <quantcheck/cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define CUDA(call) REQUIRE((call) == cudaSuccess)
#define E4M3_ONE 0x38

static inline int has_gpu(void) {
    int devices = 0;
    return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0;
}

static inline qc_tensor on_device(const char *type, int64_t rows, int64_t cols, int64_t element_bytes) {
    qc_tensor tensor = {sizeof tensor, type, NULL, rows, cols, cols * element_bytes};
    CUDA(cudaMalloc(&tensor.data, (size_t)(rows * tensor.stride)));
    CUDA(cudaMemset(tensor.data, E4M3_ONE, (size_t)(rows * tensor.stride)));
    return tensor;
}

typedef struct captured {
    qc_tensor workspace;
    cudaStream_t stream;
    cudaGraphExec_t graph;
} captured;

static inline captured capture(const qc_call *call) {
    size_t bytes;
    REQUIRE(qc_cuda_workspace_bytes(call, &bytes, NULL) == QC_OK);
    captured made = {on_device("u8", 1, (int64_t)bytes, 1)};
    cudaGraph_t graph;
    CUDA(cudaStreamCreate(&made.stream));
    CUDA(cudaStreamBeginCapture(made.stream, cudaStreamCaptureModeGlobal));
    REQUIRE(qc_cuda_launch(call, made.workspace.data, bytes, made.stream, NULL) == QC_OK);
    CUDA(cudaStreamEndCapture(made.stream, &graph));
    CUDA(cudaGraphInstantiate(&made.graph, graph, 0));
    return made;
}

/* Runs it on a zeroed `d`, fetches that, and gives the status word. */
static inline int32_t replay(const captured *call, const qc_tensor *d, void *outputs) {
    size_t bytes = (size_t)(d->rows * d->stride);
    int32_t status;
    CUDA(cudaMemset(d->data, 0, bytes));
    CUDA(cudaGraphLaunch(call->graph, call->stream));
    CUDA(cudaMemcpy(&status, call->workspace.data, sizeof status, cudaMemcpyDeviceToHost));
    CUDA(cudaMemcpy(outputs, d->data, bytes, cudaMemcpyDeviceToHost));
    return status;
}

#endif
