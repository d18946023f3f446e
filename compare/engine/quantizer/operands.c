/* The operands of the ops with a recipe, and what follows from them. */
#include "quantizer/quantizer.h"

operand *add_scales(operands *set, const char *name, size_t slot, const test_case *c, qc_direction direction) {
    qc_tensor shape = qc_scale_tensor(&c->recipe, direction, case_rows(c), case_cols(c));
    operand *item = add_operand(set, name, slot, ROLE_SCALES, shape.type, shape.rows, shape.cols);
    item->is_laid_out = c->recipe.layout != NULL;
    item->placement = qc_scale_placement(&c->recipe, direction, case_rows(c), case_cols(c));
    return item;
}

void add_global_scale(operands *set, const test_case *c, bool decoding) {
    qc_global global = c->recipe.global;
    if (global == QC_GLOBAL_DIVISOR)
        ADD_OPERAND(set, in, global_divisor, ROLE_GLOBAL_SCALE, "f32", 1, 1);
    else if (global == QC_GLOBAL_GIVEN || (global == QC_GLOBAL_DYNAMIC && decoding))
        ADD_OPERAND(set, in, global_scale, ROLE_GLOBAL_SCALE, "f32", 1, 1);
    else if (global == QC_GLOBAL_DYNAMIC)
        ADD_OPERAND(set, out, global_scale, ROLE_GLOBAL_SCALE, "f32", 1, 1);
}

static void add_history(operands *set, const test_case *c) {
    ADD_OPERAND(set, in, history, ROLE_STATE, "f32", 1, c->recipe.history)->optional = true;
    operand *multiplier = ADD_OPERAND(set, in, multiplier, ROLE_STATE, "f32", 1, 1);
    multiplier->optional = true;
    multiplier->fallback = 1;
    ADD_OPERAND(set, out, history, ROLE_STATE, "f32", 1, c->recipe.history);
    ADD_OPERAND(set, out, multiplier, ROLE_STATE, "f32", 1, 1);
}

bool add_quantizer_operands(operands *set, const test_case *c, qc_error *error) {
    const qc_recipe *recipe = &c->recipe;
    if (qc_check_recipe(recipe, error) != QC_OK)
        return false;
    qc_direction first = recipe->direction == QC_COLUMNWISE ? QC_COLUMNWISE : QC_ROWWISE;
    ADD_OPERAND(set, out, q, ROLE_CODES, recipe->element, case_rows(c), case_cols(c))->is_data = true;
    if (recipe->method == QC_METHOD_GIVEN)
        ADD_SCALES(set, in, scale, c, first);
    else
        ADD_SCALES(set, out, scale, c, first);
    if (recipe->direction == QC_BOTH_DIRECTIONS) {
        operand *codes =
            ADD_OPERAND(set, out, q_columnwise, ROLE_CODES, recipe->element, case_rows(c), case_cols(c));
        codes->is_data = codes->second_direction = true;
        ADD_SCALES(set, out, scale_columnwise, c, QC_COLUMNWISE)->second_direction = true;
    }
    if (recipe->method == QC_METHOD_DELAYED)
        add_history(set, c);
    add_global_scale(set, c, false);
    if (recipe->hadamard && recipe->direction == QC_BOTH_DIRECTIONS && recipe->global == QC_GLOBAL_DYNAMIC)
        ADD_OPERAND(set, out, global_scale_columnwise, ROLE_GLOBAL_SCALE, "f32", 1, 1)->second_direction = true;
    return true;
}

bool describe_quantizing(const test_case *c, operands *set, qc_error *error) {
    ADD_OPERAND(set, in, x, ROLE_VALUES, c->input, case_rows(c), case_cols(c))->is_data = true;
    return add_quantizer_operands(set, c, error);
}

bool infer_global(test_case *c, const tensor_list *given, qc_error *error) {
    if (case_has(c, "global"))
        return true;
    if (find_tensor(given, "in.global_divisor"))
        return case_set(c, "global", "divisor", error);
    return !find_tensor(given, "in.global_scale") || case_set(c, "global", "given", error);
}

bool values_stand_alone(const test_case *c) {
    const qc_recipe *recipe = &c->recipe;
    return !recipe->layout && recipe->direction == QC_ROWWISE && recipe->global != QC_GLOBAL_DYNAMIC &&
           recipe->rounding != QC_ROUND_STOCHASTIC;
}

bool blocks_lie_in_rows(const test_case *c) {
    return c->recipe.block_rows == 1 && values_stand_alone(c);
}

/* Twice if it needs the whole tensor's amax first. */
int count_amax_reads(const test_case *c) {
    const qc_recipe *recipe = &c->recipe;
    bool one_block =
        op_has_key(c->op, "block") && recipe->block_rows == QC_WHOLE_AXIS && recipe->block_cols == QC_WHOLE_AXIS;
    return qc_method_traits_of(recipe->method)->from_amax && (one_block || recipe->global == QC_GLOBAL_DYNAMIC) ? 2
                                                                                                                : 1;
}

bool mark_undefined_codes(const test_case *c, const operands *set, const operand *output, bool lenient,
                          uint8_t *mask) {
    if (!lenient || c->recipe.rounding != QC_ROUND_C_CAST || output->role != ROLE_CODES)
        return false;
    /* The reference rewrites the small outputs as it goes, and `set` may have come from a backend. */
    operands scratch = {0};
    if (mask && fork_outputs(set, &scratch, &(qc_error){0})) {
        qc_call call = bind_call(c, &scratch);
        qc_mark_undefined(&call, output->second_direction, mask, NULL);
    }
    free_operands(&scratch, true);
    return true;
}
