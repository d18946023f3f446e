#include "product/experts.h"

static void add_scale_buffers(operands *set, const test_case *c) {
    for (int side = 0; side < 2; side++) {
        qc_tensor shape = {0};
        int64_t total = 0;
        for (int64_t i = 0; i < groups_of(c)->count; i++) {
            shape = qc_gemm_scale_tensor(&c->recipe, product_of(c)->gemm.scaling, side,
                                         groups_of(c)->sizes[i][side], groups_of(c)->sizes[i][2]);
            total = min_i64(total + shape.rows * shape.cols, QC_MAX_EXTENT + 1);
        }
        if (shape.type && side == 0)
            ADD_OPERAND(set, in, scale_a, ROLE_SCALES, shape.type, 1, total);
        else if (shape.type)
            ADD_OPERAND(set, in, scale_b, ROLE_SCALES, shape.type, 1, total);
    }
}

static int64_t total_area(const test_case *c, int first_axis, int second_axis) {
    int64_t total = 0;
    for (int64_t i = 0; i < groups_of(c)->count; i++)
        total = min_i64(total + (int64_t)groups_of(c)->sizes[i][first_axis] *
                                    (second_axis < 0 ? 1 : groups_of(c)->sizes[i][second_axis]),
                        QC_MAX_EXTENT + 1);
    return total;
}

static bool describe(const test_case *c, operands *set, qc_error *error) {
    if (has_experts(c))
        return describe_experts(c, set, error);
    if (qc_check_layout(&c->recipe, error) != QC_OK)
        return false;
    ADD_OPERAND(set, in, a, ROLE_FACTOR, product_of(c)->a, 1, total_area(c, 0, 2));
    ADD_OPERAND(set, in, b, ROLE_FACTOR, product_of(c)->b, 1, total_area(c, 1, 2));
    ADD_OPERAND(set, in, groups, ROLE_SIZES, "i32", groups_of(c)->count, 3);
    add_scale_buffers(set, c);
    if (has_bias(c))
        ADD_OPERAND(set, in, bias, ROLE_BIAS, product_of(c)->bias_type, 1, total_area(c, 1, -1));
    ADD_OPERAND(set, out, d, ROLE_VALUES, c->out, 1, total_area(c, 0, 1));
    return true;
}

static void bind(const test_case *c, qc_call *call) {
    bind_product(c, call);
    call->host_groups = has_experts(c) ? NULL : groups_of(c)->sizes[0];
}

static void fill_side_padding(const test_case *c, int side, const qc_tensor *scales, const qc_tensor *data,
                              uint8_t byte) {
    if (!scales)
        return;
    qc_recipe quantizer = qc_gemm_side_recipe(&c->recipe, product_of(c)->gemm.scaling, side);
    operand item = {.format = qc_format_find(scales->type),
                    .tensor = *scales,
                    .is_laid_out = quantizer.layout != NULL,
                    .placement = qc_scale_placement(&quantizer, QC_ROWWISE, data->rows, data->cols)};
    fill_padding_of(&item, byte);
}

/* Each group's scales are padded by themselves. */
static void fill_padding(const test_case *c, const operands *set, uint8_t byte) {
    if (has_experts(c))
        fill_idle_inputs(c, set, byte);
    qc_call call = bind_call(c, set);
    for (gemm_walk w = {&call}; next_gemm(&w);) {
        fill_side_padding(c, 0, w.call->in_scale_a, w.call->in_a, byte);
        fill_side_padding(c, 1, w.call->in_scale_b, w.call->in_b, byte);
    }
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    if (has_experts(c))
        return generate_experts(c, set, error);
    const operand *list = input_with(set, ROLE_SIZES);
    memcpy(list->tensor.data, groups_of(c)->sizes, (size_t)operand_bytes(list));
    return generate_product(c, set, error);
}

static bool check_overrun(const test_case *c, const tensor_list *given, qc_error *error) {
    operands set;
    if (!describe_operands(c, &set, error))
        return false;
    for (size_t i = 0; i < set.count; i++) {
        const stored_tensor *buffer = find_tensor(given, set.items[i].name);
        if (buffer && set.items[i].tensor.rows == 1 && buffer->elements < set.items[i].tensor.cols)
            return FAIL(error, "the group list overruns %s: it needs %" PRId64 " elements, and there are %" PRId64,
                        buffer->name, set.items[i].tensor.cols, buffer->elements);
    }
    return true;
}

static bool infer_keys(test_case *c, const tensor_list *given, qc_error *error) {
    bool lists_experts = find_tensor(given, "in.counts") || find_tensor(given, "in.row_groups");
    if (case_has(c, "form") ? has_experts(c) : lists_experts)
        return infer_experts(c, given, error);
    return infer_groups(c, given, error) && infer_product_types(c, given, error) && finish_groups(c, error) &&
           check_overrun(c, given, error);
}

/* Rows that belong to no expert are no evidence. */
static bool judge(judgement *j, qc_error *error) {
    int64_t judged = total_area(j->c, 0, 1);
    j->result->compared = min_i64(j->result->compared, judged);
    return judge_gemm(j, error);
}

static const explainer own_explainer = {guess_product_keys, guess_dropped_addends, .mark_empty = mark_empty_groups,
                                        .group_of = group_of_output};

const op grouped_gemm_op = {
    .name = "grouped-gemm",
    .summary = "runs many GEMMs: of different sizes from flat buffers, or over experts",
    .keys = KEY_GROUPS({&product_keys, .except = "in_place activation"}, {&group_keys},
                       {&layout_keys, .except = "direction"}, {&data_keys, "out " SHAPE_KEYS}),
    PRODUCT_FIELDS,
    .default_out = "bf16",
    .default_shapes = "32x64x256",
    .axes = "MNK",
    .finish = finish_groups,
    .family = scaling_family,
    .describe = describe,
    .generate = generate,
    .infer_keys = infer_keys,
    .bind = bind,
    .fill_padding = fill_padding,
    .count_products = count_grouped_products,
    .slicer = &grouped_slicer,
    .mark_exempt = mark_idle_outputs,
    .declare = take_declaration,
    .judge = judge,
    .bound = &gemm_bound,
    .follow_up = follow_up_gemm,
    .explainer = &own_explainer,
};
