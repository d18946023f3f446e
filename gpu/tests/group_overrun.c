/* A list that overruns its buffers sets the status word, and leaves that group and the later ones alone.
 * One captured graph serves every list. Exits with 77 where there is no GPU. */
#include <cuda_runtime_api.h>
#include <quantcheck/cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define CUDA(call) REQUIRE((call) == cudaSuccess)

enum {
    GROUPS = 3,
    M = 8,
    N = 16,
    K = 32,
    E4M3_ONE = 0x38
};

static const struct {
    int32_t sizes[GROUPS][3];
    int32_t status;
    int written; /* outputs, from the first */
} lists[] = {
    {{{M, N, K}, {M, N, K}, {M, N, K}}, 0, 3 * M *N},     {{{M, N, K}, {0, N, K}, {M, N, K}}, 0, 2 * M *N},
    {{{M, N, K}, {M, N, K}, {M + 1, N, K}}, 3, 2 * M *N}, {{{M, N, K}, {0, 2 * N + 1, K}, {M, N, K}}, 2, M *N},
    {{{-1, N, K}, {M, N, K}, {M, N, K}}, 1, 0},           {{{INT32_MAX, INT32_MAX, INT32_MAX}}, 1, 0},
};

static qc_tensor on_device(const char *type, int64_t rows, int64_t cols, int64_t element_bytes) {
    qc_tensor tensor = {sizeof tensor, type, NULL, rows, cols, cols * element_bytes};
    CUDA(cudaMalloc(&tensor.data, (size_t)(rows * tensor.stride)));
    CUDA(cudaMemset(tensor.data, E4M3_ONE, (size_t)(rows * tensor.stride)));
    return tensor;
}

static void try_lists(qc_gemm gemm) {
    qc_tensor a = on_device("e4m3", 1, (int64_t)GROUPS * M * K, 1),
              b = on_device("e4m3", 1, (int64_t)GROUPS * N * K, 1);
    qc_tensor d = on_device("f32", 1, (int64_t)GROUPS * M * N, 4), groups = on_device("i32", GROUPS, 3, 4);
    qc_recipe recipe = {sizeof recipe};
    qc_arithmetic order = {sizeof order};
    qc_call call = {sizeof call, "grouped-gemm",       &recipe,    .gemm = &gemm, .arithmetic = &order, .in_a = &a,
                    .in_b = &b,  .in_groups = &groups, .out_d = &d};
    size_t bytes;
    REQUIRE(qc_cuda_workspace_bytes(&call, &bytes, NULL) == QC_OK);
    qc_tensor workspace = on_device("u8", 1, (int64_t)bytes, 1);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    CUDA(cudaStreamCreate(&stream));
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    REQUIRE(qc_cuda_launch(&call, workspace.data, bytes, stream, NULL) == QC_OK);
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphInstantiate(&replay, graph, 0));

    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        float outputs[GROUPS * M * N];
        int32_t status;
        CUDA(cudaMemcpy(groups.data, lists[i].sizes, sizeof lists[i].sizes, cudaMemcpyHostToDevice));
        CUDA(cudaMemset(d.data, 0, sizeof outputs));
        CUDA(cudaGraphLaunch(replay, stream));
        CUDA(cudaMemcpy(&status, workspace.data, sizeof status, cudaMemcpyDeviceToHost));
        CUDA(cudaMemcpy(outputs, d.data, sizeof outputs, cudaMemcpyDeviceToHost));
        REQUIRE(status == lists[i].status);
        for (int j = 0; j < GROUPS * M * N; j++)
            REQUIRE(outputs[j] == (j < lists[i].written ? K : 0));
    }
}

int main(void) {
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0)
        return 77;
    try_lists((qc_gemm){sizeof(qc_gemm)});
    try_lists((qc_gemm){sizeof(qc_gemm), .variant = "plain"});
    return 0;
}
