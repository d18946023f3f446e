#include "product/experts.h"

#include "inputs/pattern.h"
#include "inputs/random.h"

#define NAN_BYTE 0xFF
#define HUGE_BYTE 0x7B

static bool check_counts(const test_case *c, qc_error *error) {
    const grouping *groups = groups_of(c);
    int64_t m = c->shape.dims[0];
    int64_t used = 0;
    for (int64_t e = 0; e < groups->count; e++) {
        int64_t count = groups->sizes[e][0];
        used = has_row_groups(c) && count ? round_up(used, groups->align) + count
               : has_row_groups(c)        ? used
                                          : count;
        if (used > m)
            return FAIL(error,
                        "expert %" PRId64 " has %" PRId64 " rows, which would end at row %" PRId64 " of %" PRId64,
                        e, count, used, m);
    }
    return true;
}

/* Files show such an operand as [E, rows, cols]. */
static void stack(operand *item, int64_t experts) {
    item->shape = (qc_shape){3, {experts, item->tensor.rows / experts, item->tensor.cols}};
}

bool describe_experts(const test_case *c, operands *set, qc_error *error) {
    const product *p = product_of(c);
    int64_t experts = groups_of(c)->count;
    bool masked = !has_row_groups(c);
    int64_t rows = c->shape.dims[0] * (masked ? experts : 1);
    int64_t n = c->shape.dims[1];
    int64_t k = c->shape.dims[2];
    if (!check_counts(c, error) || qc_check_layout(&c->recipe, error) != QC_OK)
        return false;
    operand *by_row[3] = {ADD_OPERAND(set, in, a, ROLE_FACTOR, p->a, rows, k)};
    stack(ADD_OPERAND(set, in, b, ROLE_FACTOR, p->b, experts * n, k), experts);
    if (masked)
        ADD_OPERAND(set, in, counts, ROLE_SIZES, "i32", 1, experts)->shape = (qc_shape){1, {experts}};
    else
        ADD_OPERAND(set, in, row_groups, ROLE_SIZES, "i32", 1, rows)->shape = (qc_shape){1, {rows}};
    qc_tensor of_a = qc_gemm_scale_tensor(&c->recipe, p->gemm.scaling, 0, rows, k);
    qc_tensor of_b = qc_gemm_scale_tensor(&c->recipe, p->gemm.scaling, 1, n, k);
    if (of_a.type)
        by_row[1] = ADD_OPERAND(set, in, scale_a, ROLE_SCALES, of_a.type, of_a.rows, of_a.cols);
    if (of_b.type)
        stack(ADD_OPERAND(set, in, scale_b, ROLE_SCALES, of_b.type, experts * of_b.rows, of_b.cols), experts);
    if (has_bias(c))
        ADD_OPERAND(set, in, bias, ROLE_BIAS, p->bias_type, experts, n);
    by_row[2] = ADD_OPERAND(set, out, d, ROLE_VALUES, c->out, rows, n);
    for (size_t i = 0; masked && i < COUNT_OF(by_row); i++)
        if (by_row[i] && by_row[i]->tensor.rows == rows)
            stack(by_row[i], experts);
    return true;
}

/* Such a pattern paints each expert's two factors together, so an expert's rows must be neighbours. */
static bool paints_by_group(const test_case *c) {
    return pattern_find(c->pattern)->agreeing || pattern_find(c->pattern)->needs_product;
}

static void write_list(const test_case *c, const qc_tensor *list) {
    const grouping *groups = groups_of(c);
    int32_t *entries = list->data;
    if (!has_row_groups(c)) {
        for (int64_t e = 0; e < groups->count; e++)
            entries[e] = groups->sizes[e][0];
        return;
    }
    for (int64_t row = 0; row < list->cols; row++)
        entries[row] = -1;
    int64_t row = 0;
    for (int32_t e = 0; e < groups->count; e++, row = round_up(row, groups->align))
        for (int32_t i = 0; i < groups->sizes[e][0]; i++)
            entries[row++] = e;
    uint32_t seed = data_seed(c, "shuffle");
    for (row = 1; groups->form == FORM_SHUFFLED && !paints_by_group(c) && row < list->cols; row++) {
        int64_t other = random_at(seed, (uint64_t)row) % (row + 1);
        int32_t own = entries[row];
        entries[row] = entries[other];
        entries[other] = own;
    }
}

static qc_tensor share_of(const qc_tensor *whole, int64_t expert, int64_t experts) {
    qc_tensor share = *whole;
    share.rows /= experts;
    share.data = (char *)share.data + expert * share.rows * share.stride;
    return share;
}

bool generate_experts(const test_case *c, const operands *set, qc_error *error) {
    qc_call call = bind_call(c, set);
    int64_t experts = groups_of(c)->count;
    write_list(c, &input_with(set, ROLE_SIZES)->tensor);
    test_case ground = *c;
    ground.pattern = paints_by_group(c) ? "normal" : c->pattern;
    bool made = generate_factor(&ground, 0, call.in_a, call.in_scale_a, 0, error);
    for (int64_t e = 0; made && e < experts; e++) {
        qc_tensor b = share_of(call.in_b, e, experts);
        qc_tensor scales = call.in_scale_b ? share_of(call.in_scale_b, e, experts) : b;
        made = generate_factor(&ground, 1, &b, call.in_scale_b ? &scales : NULL, (uint64_t)e, error);
    }
    generate_addends(&ground, &call, 0);
    made = made && (!paints_by_group(c) || generate_product(c, set, error));
    fill_idle_inputs(c, set, NAN_BYTE);
    return made;
}

/* `to` has `row_bytes` for each row of A. */
static void fill_idle_rows(const qc_call *call, void *to, int64_t row_bytes, uint8_t byte) {
    int64_t row = 0;
    for (qc_group group = {0}; qc_next_group(call, &group); row = group.first_row + group.d.rows)
        memset((char *)to + row * row_bytes, byte, (size_t)((group.first_row - row) * row_bytes));
    memset((char *)to + row * row_bytes, byte, (size_t)((call->in_a->rows - row) * row_bytes));
}

void fill_idle_inputs(const test_case *c, const operands *set, uint8_t byte) {
    qc_call call = bind_call(c, set);
    const operand *scales = find_operand(set, "in.scale_a");
    byte = byte ? byte : HUGE_BYTE; /* no kernel may count on zeros here, and a maximum can pass over a NaN */
    if (!main_input(c, set)->borrowed)
        fill_idle_rows(&call, call.in_a->data, call.in_a->stride, byte);
    if (scales && !scales->borrowed && qc_gemm_side_recipe(&c->recipe, call.gemm->scaling, 0).block_rows == 1)
        fill_idle_rows(&call, scales->tensor.data, scales->tensor.stride, byte);
}

bool mark_idle_outputs(const test_case *c, const operands *set, const operand *output, bool lenient,
                       uint8_t *mask) {
    (void)lenient;
    qc_call call = bind_call(c, set);
    if (mask && has_experts(c))
        fill_idle_rows(&call, mask, output->tensor.cols, 1);
    return has_experts(c);
}
