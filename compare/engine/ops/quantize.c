#include <math.h>
#include <quantcheck/fast.h>

#include "inputs/pattern.h"
#include "inputs/random.h"
#include "ops/quantized.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    ADD_OPERAND(set, in, x, c->input, case_rows(c), case_cols(c))->is_data = true;
    return add_quantizer_operands(set, c, error);
}

/* Scales a little smaller than the dynamic ones, so that the largest values clip. */
static bool generate_given_scales(const test_case *c, const operands *set, qc_error *error) {
    const operand *scales = find_operand(set, "in.scale");
    operand codes = *find_operand(set, "out.q");
    if (!(codes.tensor.data = allocate_data(operand_bytes(&codes), error)))
        return false;
    qc_recipe dynamic = c->recipe;
    dynamic.method = QC_METHOD_QUOTIENT;
    dynamic.scale_order = QC_ORDER_DIVIDE;
    dynamic.nan = QC_NAN_SKIP;
    qc_call call = {sizeof call,
                    "quantize",
                    &dynamic,
                    .in_x = &set->items[0].tensor,
                    .out_q = &codes.tensor,
                    .out_scale = &scales->tensor};
    qc_status status = qc_fast_run(&call, qc_best_isa(), error);
    free(codes.tensor.data);

    float *values = scales->tensor.data;
    for (int64_t i = 0; status == QC_OK && i < scales->tensor.rows * scales->tensor.cols; i++)
        values[i] = !isnormal(values[i]) ? 0.0123F : same(c->pattern, "ties") ? values[i] : values[i] * 0.87F;
    return status == QC_OK;
}

static void generate_history(const test_case *c, const operands *set) {
    uint32_t seed = data_seed(c, "history");
    float *history = find_operand(set, "in.history")->tensor.data;
    /* Old amaxes lie on both sides of the new ones, and the slot for the newest holds something stale. */
    for (int64_t i = 0; i < c->recipe.history; i++)
        history[i] = (i == 0 ? 100.0F : 6.0F) * unit_interval(random_at(seed, (uint64_t)i + 1));
    float limit = qc_format_largest(qc_format_find(c->recipe.element));
    *(float *)find_operand(set, "in.multiplier")->tensor.data =
        same(c->pattern, "ties") ? 1 : limit / (3 + unit_interval(random_at(seed, 0)));
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    fill_values(c, &set->items[0].tensor);
    generate_global_scale(c, set);
    if (c->recipe.method == QC_METHOD_DELAYED)
        generate_history(c, set);
    return c->recipe.method != QC_METHOD_GIVEN || generate_given_scales(c, set, error);
}

static bool adopt(test_case *c, const tensor_file *file, qc_error *error) {
    const stored_tensor *history = tensor_file_find(file, "in.history");
    if (history && !case_has(c, "history")) {
        char *length = format_string("%" PRId64, history->elements);
        bool set = case_set(c, "history", length, error);
        free(length);
        if (!set)
            return false;
    }
    return adopt_shape_and_input(c, file, "in.x", error) && adopt_global(c, file, error);
}

const op quantize_op = {
    .name = "quantize",
    .summary = "turns values into codes and scales",
    .keys = RECIPE_KEYS "input " DATA_KEYS STRIDE_KEYS "chunk tensor ",
    .first_input = "in.x",
    .element_uses = QC_USE_ELEMENT,
    .input_uses = QC_USE_INPUT,
    .default_input = "bf16",
    .default_shapes = "@edges",
    .describe = describe,
    .generate = generate,
    .adopt = adopt,
};
