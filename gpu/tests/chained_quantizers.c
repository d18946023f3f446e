/* Calls that follow each other on a stream overlap, and a residual may be updated in place. Neither may change a
 * bit: a chain must give what its calls give one at a time, with the residual in two buffers. */
#include <quantcheck/formula.h>
#include <quantcheck/recipe.h>
#include <stdbool.h>
#include <string.h>

#include "on_device.h"

#define STEPS 6
#define WORKSPACE_BYTES (1 << 20)

static qc_tensor varied(int64_t rows, int64_t cols) {
    qc_tensor tensor = on_device("bf16", rows, cols, 2);
    uint16_t *values = malloc((size_t)(rows * tensor.stride));
    REQUIRE(values);
    for (int64_t i = 0; i < rows * cols; i++)
        values[i] = (uint16_t)(0x3E00 + (i * 2654435761 >> 9 & 0x81FF));
    CUDA(cudaMemcpy(tensor.data, values, (size_t)(rows * tensor.stride), cudaMemcpyHostToDevice));
    free(values);
    return tensor;
}

static qc_recipe recipe_named(const char *name) {
    const qc_formula_entry *entry = qc_formula_find(name);
    qc_recipe recipe;
    if (!entry)
        return *qc_recipe_find(name);
    REQUIRE(qc_formula_recipe(name, entry->text, &recipe, NULL) == QC_OK);
    return recipe;
}

/* Each step adds x to the residual, quantizes the new residual by `name`, and dequantizes that into x. */
static uint16_t *final_residual(const char *name, int64_t rows, int64_t cols, bool chained) {
    qc_recipe norm = recipe_named("vllm-add-rmsnorm-static-fp8");
    qc_recipe quantizer = recipe_named(name);
    qc_recipe decoder = recipe_named(strstr(name, "tensor") ? "tensor" : strstr(name, "token") ? "token" : "block");
    qc_tensor x = varied(rows, cols);
    qc_tensor weight = varied(1, cols);
    qc_tensor residuals[] = {varied(rows, cols), varied(rows, cols)};
    qc_tensor q = on_device("e4m3", rows, cols, 1);
    qc_tensor given = on_device("f32", 1, 1, 4);
    qc_tensor shape = qc_scale_tensor(&decoder, QC_ROWWISE, rows, cols);
    qc_tensor scales = on_device("f32", shape.rows, shape.cols, 4);
    qc_tensor workspace = on_device("u8", 1, WORKSPACE_BYTES, 1);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CUDA(cudaStreamCreate(&stream));
    if (chained)
        CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    const qc_tensor *residual = &residuals[0];
    for (int step = 1; step <= STEPS; step++) {
        const qc_tensor *sum = &residuals[chained ? 0 : step % 2];
        const qc_operand listed[] = {{"in.weight", &weight}, {"out.residual", sum}};
        const qc_call calls[] = {
            {sizeof *calls, "quantize", &norm, .in_x = &x, .in_residual = residual, .in_scale = &given, .out_q = &q,
             .operands = listed, .operand_count = 2},
            {sizeof *calls, "quantize", &quantizer, .in_x = sum, .out_q = &q, .out_scale = &scales},
            {sizeof *calls, "dequantize", &decoder, .in_q = &q, .in_scale = &scales, .out_x = &x}};
        for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
            REQUIRE(qc_cuda_launch(&calls[i], workspace.data, WORKSPACE_BYTES, stream, NULL) == QC_OK);
            if (!chained)
                CUDA(cudaStreamSynchronize(stream));
        }
        residual = sum;
    }
    if (chained) {
        CUDA(cudaStreamEndCapture(stream, &graph));
        CUDA(cudaGraphInstantiate(&executable, graph, 0));
        CUDA(cudaGraphLaunch(executable, stream));
    }
    uint16_t *values = malloc((size_t)(rows * x.stride));
    REQUIRE(values);
    CUDA(cudaMemcpy(values, residual->data, (size_t)(rows * x.stride), cudaMemcpyDeviceToHost));
    return values;
}

int main(void) {
    if (!has_gpu())
        return 77;
    static const char *const names[] = {"tensor",          "token",          "block",
                                        "vllm-tensor-fp8", "vllm-token-fp8", "vllm-group-fp8"};
    static const int64_t shapes[][2] = {{16, 7168}, {600, 7168}, {9, 1001}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        for (size_t j = 0; j < sizeof shapes / sizeof *shapes; j++) {
            int64_t count = shapes[j][0] * shapes[j][1];
            uint16_t *alone = final_residual(names[i], shapes[j][0], shapes[j][1], false);
            uint16_t *chained = final_residual(names[i], shapes[j][0], shapes[j][1], true);
            /* A magnitude starts from 1/8 to 2, and about doubles in each step. */
            REQUIRE((alone[count - 1] & 0x7FFF) >= 0x4080 && (alone[count - 1] & 0x7FFF) < 0x4400);
            REQUIRE(memcmp(alone, chained, (size_t)count * sizeof *alone) == 0);
            free(alone);
            free(chained);
        }
    return 0;
}
