/* A count or an expert that is out of range sets the status word, and nothing is computed. One captured graph
 * serves every list. Exits with 77 where there is no GPU. */
#include "on_device.h"

enum {
    EXPERTS = 2,
    ROWS = 4,
    N = 16,
    K = 32
};

typedef struct list {
    int32_t entries[ROWS];
    int32_t status;
    int written[ROWS];
} list;

static const list counts[] = {
    {{2, 2}, 0, {1, 1, 1, 1}}, {{0, 1}, 0, {0, 0, 1, 0}}, {{2, 3}, 2}, {{-1, 2}, 1}, {{INT32_MAX, INT32_MIN}, 1}};
static const list row_groups[] = {{{1, 0, 1, 1}, 0, {1, 1, 1, 1}},
                                  {{-1, 0, -1, 1}, 0, {0, 1, 0, 1}},
                                  {{-1, -1, -1, -1}},
                                  {{0, 0, 2, 1}, 3},
                                  {{0, -2, 1, 1}, 2}};

static void try_lists(qc_gemm gemm, int masked) {
    qc_tensor a = on_device("e4m3", ROWS, K, 1);
    qc_tensor b = on_device("e4m3", (int64_t)EXPERTS * N, K, 1);
    qc_tensor d = on_device("f32", ROWS, N, 4);
    qc_tensor entries = on_device("i32", 1, masked ? EXPERTS : ROWS, 4);
    qc_recipe recipe = {sizeof recipe};
    qc_arithmetic order = {sizeof order};
    qc_call call = {sizeof call,          "grouped-gemm", &recipe,    .gemm = &gemm,
                    .arithmetic = &order, .in_a = &a,     .in_b = &b, .out_d = &d};
    *(masked ? &call.in_counts : &call.in_row_groups) = &entries;
    captured graph = capture(&call);
    size_t count = masked ? sizeof counts / sizeof *counts : sizeof row_groups / sizeof *row_groups;
    for (size_t i = 0; i < count; i++) {
        const list *own = masked ? &counts[i] : &row_groups[i];
        float outputs[ROWS * N];
        CUDA(cudaMemcpy(entries.data, own->entries, (size_t)entries.stride, cudaMemcpyHostToDevice));
        REQUIRE(replay(&graph, &d, outputs) == own->status);
        for (int j = 0; j < ROWS * N; j++)
            REQUIRE(outputs[j] == (own->written[j / N] ? K : 0));
    }
}

int main(void) {
    if (!has_gpu())
        return 77;
    for (int masked = 0; masked < 2; masked++) {
        try_lists((qc_gemm){sizeof(qc_gemm)}, masked);
        try_lists((qc_gemm){sizeof(qc_gemm), .variant = "plain"}, masked);
    }
    return 0;
}
