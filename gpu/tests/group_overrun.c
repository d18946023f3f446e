/* A list that overruns its buffers sets the status word, and leaves that group and the later ones alone.
 * One captured graph serves every list. Exits with 77 where there is no GPU. */
#include "on_device.h"

enum {
    GROUPS = 3,
    M = 8,
    N = 16,
    K = 32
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

static void try_lists(qc_gemm gemm) {
    qc_tensor a = on_device("e4m3", 1, (int64_t)GROUPS * M * K, 1),
              b = on_device("e4m3", 1, (int64_t)GROUPS * N * K, 1);
    qc_tensor d = on_device("f32", 1, (int64_t)GROUPS * M * N, 4), groups = on_device("i32", GROUPS, 3, 4);
    qc_recipe recipe = {sizeof recipe};
    qc_arithmetic order = {sizeof order};
    qc_call call = {sizeof call, "grouped-gemm",       &recipe,    .gemm = &gemm, .arithmetic = &order, .in_a = &a,
                    .in_b = &b,  .in_groups = &groups, .out_d = &d};
    captured graph = capture(&call);
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        float outputs[GROUPS * M * N];
        CUDA(cudaMemcpy(groups.data, lists[i].sizes, sizeof lists[i].sizes, cudaMemcpyHostToDevice));
        REQUIRE(replay(&graph, &d, outputs) == lists[i].status);
        for (int j = 0; j < GROUPS * M * N; j++)
            REQUIRE(outputs[j] == (j < lists[i].written ? K : 0));
    }
}

int main(void) {
    if (!has_gpu())
        return 77;
    try_lists((qc_gemm){sizeof(qc_gemm)});
    try_lists((qc_gemm){sizeof(qc_gemm), .variant = "plain"});
    return 0;
}
