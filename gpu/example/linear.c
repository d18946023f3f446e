/* A linear layer through <quantcheck/cuda.h>: cast activations and weights to FP8, then multiply them. */
#include <cuda_runtime_api.h>
#include <quantcheck/cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    M = 16,
    N = 256,
    K = 512,
    WORKSPACE_BYTES = 1 << 20
};

static qc_error error;

static void check(qc_status status) {
    if (status != QC_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void check_cuda(cudaError_t result) {
    if (result != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(result));
        exit(1);
    }
}

static qc_tensor on_device(const char *type, int64_t rows, int64_t cols, int64_t element_bytes) {
    qc_tensor tensor = {sizeof tensor, type, NULL, rows, cols, cols * element_bytes};
    check_cuda(cudaMalloc(&tensor.data, (size_t)(rows * tensor.stride)));
    return tensor;
}

static qc_tensor filled(int rows, int cols, float value) {
    static float values[N * K];
    for (int i = 0; i < rows * cols; i++)
        values[i] = value;
    qc_tensor tensor = on_device("f32", rows, cols, 4);
    check_cuda(cudaMemcpy(tensor.data, values, (size_t)(rows * tensor.stride), cudaMemcpyHostToDevice));
    return tensor;
}

int main(void) {
    qc_tensor x = filled(M, K, 0.5F), w = filled(N, K, 3), scale = filled(1, 1, 0.25F);
    qc_tensor a = on_device("e4m3", M, K, 1), b = on_device("e4m3", N, K, 1), d = on_device("f32", M, N, 4);
    qc_recipe recipe = {sizeof recipe, "static", "e4m3", .method = QC_METHOD_GIVEN};
    qc_gemm gemm = {sizeof gemm, QC_SCALING_TENSOR};
    qc_arithmetic order = {sizeof order, .promote = 128};
    const qc_call calls[] = {
        {sizeof(qc_call), "quantize", &recipe, .in_x = &x, .in_scale = &scale, .out_q = &a},
        {sizeof(qc_call), "quantize", &recipe, .in_x = &w, .in_scale = &scale, .out_q = &b},
        {sizeof(qc_call), "gemm", &recipe, .gemm = &gemm, .arithmetic = &order, .in_a = &a, .in_b = &b,
         .in_scale_a = &scale, .in_scale_b = &scale, .out_d = &d},
    };

    /* qc_cuda_workspace_bytes gives a call's exact need, and a launch refuses a workspace that is too small. */
    void *workspace;
    check_cuda(cudaMalloc(&workspace, WORKSPACE_BYTES));
    for (int i = 0; i < 3; i++)
        check(qc_cuda_launch(&calls[i], workspace, WORKSPACE_BYTES, NULL, &error));

    float first;
    qc_declaration chosen = {sizeof chosen};
    check_cuda(cudaMemcpy(&first, d.data, sizeof first, cudaMemcpyDeviceToHost));
    check(qc_cuda_describe(&calls[2], 0, &chosen, &error));
    printf("%s gives %g\n", chosen.kernel, (double)first);
    return first == 0.5F * 3 * K ? 0 : 1;
}
