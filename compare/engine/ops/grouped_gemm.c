/* The case's shape gives every group's m, n and k, unless group_m, group_n or group_k lists them. */
#include "inputs/pattern.h"
#include "inputs/random.h"
#include "ops/product.h"

static bool finish(test_case *c, qc_error *error) {
    if (!finish_product(c, error))
        return false;
    for (int axis = 0; axis < 3 && !case_has(c, "groups"); axis++)
        c->groups = max_i64(max_i64(c->groups, 1), c->group_lists[axis].count);
    if (c->groups < 1 || c->groups > MAX_GROUPS)
        return FAIL(error, "groups must lie between 1 and %d", MAX_GROUPS);
    for (int axis = 0; axis < 3; axis++) {
        const size_list *list = &c->group_lists[axis];
        int64_t whole = c->shape.dims[axis];
        if (whole > INT32_MAX || list->count > c->groups)
            return FAIL(error, "a group's size passes 2^31, or a list has more sizes than there are groups");
        /* Kernels take any m, but n and k in multiples. */
        int64_t unit = axis == 0 ? 1 : axis == 1 ? 16 : 32;
        for (int64_t i = 0; i < c->groups; i++)
            c->group_sizes[i][axis] =
                (int32_t)(list->random ? random_at(data_seed(c, "groups"), (uint64_t)(3 * i + axis)) %
                                             (whole / unit + 1) * unit
                          : list->count ? list->sizes[i % list->count]
                                        : whole);
    }
    return count_products(c) <= (double)QC_MAX_EXTENT || FAIL(error, "the groups have more than 2^48 products");
}

static void add_scale_buffers(operands *set, const test_case *c) {
    for (int side = 0; side < 2; side++) {
        qc_tensor shape = {0};
        int64_t total = 0;
        for (int64_t i = 0; i < c->groups; i++) {
            shape = qc_gemm_scale_tensor(&c->recipe, c->gemm.scaling, side, c->group_sizes[i][side],
                                         c->group_sizes[i][2]);
            total = min_i64(total + shape.rows * shape.cols, QC_MAX_EXTENT + 1);
        }
        if (shape.type && side == 0)
            ADD_OPERAND(set, in, scale_a, shape.type, 1, total);
        else if (shape.type)
            ADD_OPERAND(set, in, scale_b, shape.type, 1, total);
    }
}

static int64_t total_area(const test_case *c, int first_axis, int second_axis) {
    int64_t total = 0;
    for (int64_t i = 0; i < c->groups; i++)
        total = min_i64(total + (int64_t)c->group_sizes[i][first_axis] *
                                    (second_axis < 0 ? 1 : c->group_sizes[i][second_axis]),
                        QC_MAX_EXTENT + 1);
    return total;
}

static bool describe(const test_case *c, operands *set, qc_error *error) {
    if (qc_check_layout(&c->recipe, error) != QC_OK)
        return false;
    ADD_OPERAND(set, in, a, c->a, 1, total_area(c, 0, 2));
    ADD_OPERAND(set, in, b, c->b, 1, total_area(c, 1, 2));
    ADD_OPERAND(set, in, groups, "i32", c->groups, 3);
    add_scale_buffers(set, c);
    if (has_bias(c))
        ADD_OPERAND(set, in, bias, c->bias_type, 1, total_area(c, 1, -1));
    ADD_OPERAND(set, out, d, c->out, 1, total_area(c, 0, 1));
    return true;
}

/* Each group's scales are padded, so stepping through them by their live size must not go unnoticed. */
static void soil_padding(const test_case *c, const qc_tensor *scales, int side, const qc_tensor *data) {
    qc_recipe quantizer = qc_gemm_side_recipe(&c->recipe, c->gemm.scaling, side);
    operand item = {.tensor = *scales,
                    .is_laid_out = quantizer.layout != NULL,
                    .placement = qc_scale_placement(&quantizer, QC_ROWWISE, data->rows, data->cols)};
    uint8_t *mask = padding_mask(&item);
    for (int64_t i = 0; mask && i < scales->cols; i++)
        if (mask[i])
            ((uint8_t *)scales->data)[i] = 0xFF;
    free(mask);
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    qc_call call = bind_call(c, set);
    memcpy(call.in_groups->data, c->group_sizes, (size_t)c->groups * sizeof c->group_sizes[0]);
    for (qc_group group = {0}; qc_next_group(&call, &group);) {
        if (!generate_product_inputs(c, &group.call, (uint64_t)group.next, error))
            return false;
        if (c->gemm.scaling == QC_SCALING_MX) {
            soil_padding(c, &group.scale_a, 0, &group.a);
            soil_padding(c, &group.scale_b, 1, &group.b);
        }
    }
    return true;
}

static bool adopt_lists(test_case *c, int32_t (*sizes)[3], int64_t groups, qc_error *error) {
    static const char *const keys[] = {"group_m", "group_n", "group_k"};
    bool set = true;
    c->shape = (qc_shape){3};
    for (int axis = 0; set && axis < 3; axis++) {
        text list = {0};
        for (int64_t i = 0; i < groups; i++) {
            text_printf(&list, "%s%" PRId32, i ? "/" : "", sizes[i][axis]);
            c->shape.dims[axis] = min_i64(max_i64(c->shape.dims[axis], sizes[i][axis]), UINT16_MAX);
        }
        set = case_set(c, keys[axis], text_chars(&list), error);
        text_free(&list);
    }
    case_forget(c, "groups");
    c->groups = groups;
    return set;
}

static bool check_overrun(const test_case *c, const tensor_file *file, qc_error *error) {
    operands set;
    if (!describe_operands(c, &set, error))
        return false;
    for (size_t i = 0; i < set.count; i++) {
        const stored_tensor *buffer = tensor_file_find(file, set.items[i].name);
        if (buffer && set.items[i].tensor.rows == 1 && buffer->elements < set.items[i].tensor.cols)
            return FAIL(error, "the group list overruns %s: it needs %" PRId64 " elements, and there are %" PRId64,
                        buffer->name, set.items[i].tensor.cols, buffer->elements);
    }
    return true;
}

static bool adopt(test_case *c, const tensor_file *file, qc_error *error) {
    const stored_tensor *list = required_tensor(file, "in.groups", error);
    if (!list || !adopt_product_types(c, file, error))
        return false;
    int32_t sizes[MAX_GROUPS][3];
    if (!same(list->dtype, "I32") || list->elements == 0 || list->elements % 3 || list->elements / 3 > MAX_GROUPS)
        return FAIL(error, "'in.groups' must be I32 [groups,3], with 1 to %d groups", MAX_GROUPS);
    return tensor_file_read(file, list, sizes, error) && adopt_lists(c, sizes, list->elements / 3, error) &&
           finish(c, error) && check_overrun(c, file, error);
}

const op grouped_gemm_op = {
    .name = "grouped-gemm",
    .summary = "runs many GEMMs of different sizes, from flat buffers",
    .keys = GEMM_KEYS "groups group_m group_n group_k ",
    .first_input = "in.a",
    .default_out = "bf16",
    .default_shapes = "32x64x256",
    .is_product = true,
    .finish = finish,
    .describe = describe,
    .generate = generate,
    .adopt = adopt,
};
