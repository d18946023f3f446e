/* The inputs of the ops with a recipe. */
#include <math.h>

#include "inputs/pattern.h"
#include "inputs/random.h"
#include "quantizer/quantizer.h"

void generate_global_scale(const test_case *c, const operands *set) {
    /* Ties survive only a power of two. */
    float scale =
        same(c->pattern, "ties") ? 0x1p-3F : 0x1p-9F * (1 + unit_interval(random_at(data_seed(c, "global"), 0)));
    const operand *given = find_operand(set, "in.global_scale");
    const operand *divisor = find_operand(set, "in.global_divisor");
    if (given)
        *(float *)given->tensor.data = scale;
    if (divisor)
        *(float *)divisor->tensor.data = 1 / scale;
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
                    .in_x = &input_with(set, ROLE_VALUES)->tensor,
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

bool generate_for_quantizing(const test_case *c, const operands *set, qc_error *error) {
    fill_values(c, &input_with(set, ROLE_VALUES)->tensor);
    generate_global_scale(c, set);
    if (c->recipe.method == QC_METHOD_DELAYED)
        generate_history(c, set);
    return c->recipe.method != QC_METHOD_GIVEN || generate_given_scales(c, set, error);
}

bool quantize_pattern(const test_case *c, const qc_recipe *recipe, operands *result, qc_error *error) {
    test_case source = *c;
    source.recipe = *recipe;
    source.input = "f32";
    *result = (operands){.batches = 1};
    if (!describe_quantizing(&source, result, error) || !allocate_operands(result, false, error) ||
        !allocate_operands(result, true, error) || !generate_for_quantizing(&source, result, error))
        return false;
    qc_call call = bind_call(&source, result);
    call.op = "quantize";
    return qc_fast_run(&call, qc_best_isa(), error) == QC_OK;
}

void copy_operand(const operands *from, const char *from_name, const operands *to, const char *to_name) {
    const operand *source = find_operand(from, from_name);
    const operand *target = find_operand(to, to_name);
    if (source && target)
        parallel_copy(target->tensor.data, source->tensor.data, operand_bytes(target));
}
