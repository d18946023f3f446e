#include "ops/quantized.h"

#include <quantcheck/fast.h>

#include "inputs/pattern.h"
#include "inputs/random.h"

operand *add_scales(operands *set, const char *name, size_t slot, const test_case *c, qc_direction direction) {
    qc_tensor shape = qc_scale_tensor(&c->recipe, direction, case_rows(c), case_cols(c));
    operand *item = add_operand(set, name, slot, shape.type, shape.rows, shape.cols);
    item->is_laid_out = c->recipe.layout != NULL;
    item->placement = qc_scale_placement(&c->recipe, direction, case_rows(c), case_cols(c));
    return item;
}

void add_global_scale(operands *set, const test_case *c, bool decoding) {
    qc_global global = c->recipe.global;
    if (global == QC_GLOBAL_DIVISOR)
        ADD_OPERAND(set, in, global_divisor, "f32", 1, 1);
    else if (global == QC_GLOBAL_GIVEN || (global == QC_GLOBAL_DYNAMIC && decoding))
        ADD_OPERAND(set, in, global_scale, "f32", 1, 1);
    else if (global == QC_GLOBAL_DYNAMIC)
        ADD_OPERAND(set, out, global_scale, "f32", 1, 1);
}

static void add_history(operands *set, const test_case *c) {
    ADD_OPERAND(set, in, history, "f32", 1, c->recipe.history)->optional = true;
    operand *multiplier = ADD_OPERAND(set, in, multiplier, "f32", 1, 1);
    multiplier->optional = true;
    multiplier->fallback = 1;
    ADD_OPERAND(set, out, history, "f32", 1, c->recipe.history);
    ADD_OPERAND(set, out, multiplier, "f32", 1, 1);
}

bool add_quantizer_operands(operands *set, const test_case *c, qc_error *error) {
    const qc_recipe *recipe = &c->recipe;
    if (qc_check_recipe(recipe, error) != QC_OK)
        return false;
    qc_direction first = recipe->direction == QC_COLUMNWISE ? QC_COLUMNWISE : QC_ROWWISE;
    ADD_OPERAND(set, out, q, recipe->element, case_rows(c), case_cols(c))->is_data = true;
    if (recipe->method == QC_METHOD_GIVEN)
        ADD_SCALES(set, in, scale, c, first);
    else
        ADD_SCALES(set, out, scale, c, first);
    if (recipe->direction == QC_BOTH_DIRECTIONS) {
        ADD_OPERAND(set, out, q_columnwise, recipe->element, case_rows(c), case_cols(c))->is_data = true;
        ADD_SCALES(set, out, scale_columnwise, c, QC_COLUMNWISE);
    }
    if (recipe->method == QC_METHOD_DELAYED)
        add_history(set, c);
    add_global_scale(set, c, false);
    return true;
}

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

bool quantize_pattern(const test_case *c, const qc_recipe *recipe, operands *result, qc_error *error) {
    test_case source = *c;
    source.op = &quantize_op;
    source.recipe = *recipe;
    source.input = "f32";
    if (!describe_operands(&source, result, error) || !allocate_operands(result, false, error) ||
        !allocate_operands(result, true, error) || !quantize_op.generate(&source, result, error))
        return false;
    qc_call call = bind_call(&source, result);
    return qc_fast_run(&call, qc_best_isa(), error) == QC_OK;
}

void copy_operand(const operands *from, const char *from_name, const operands *to, const char *to_name) {
    const operand *source = find_operand(from, from_name);
    const operand *target = find_operand(to, to_name);
    if (source && target)
        parallel_copy(target->tensor.data, source->tensor.data, operand_bytes(target));
}
