#include "explain/regions.h"

#include <math.h>

#include "ops/op.h"

const region_row regions[REGION_COUNT] = {
    {"padding", "the unused bytes of the scales' tiles"},
    {"special", "the blocks of zeros"},
    {"special", "the places of NaN inputs"},
    {"special", "the places of Inf inputs"},
    {"special", "the blocks that hold a NaN"},
    {"special", "the blocks that hold an Inf"},
    {"overflow", "the places of inputs above the largest code"},
    {"ragged", "the last, partial blocks"},
    {"empty-group", "the groups with k = 0"},
    {"empty-group", "the groups that follow an empty one"},
};

static bool input_is(const inquiry *q, region which, float x) {
    if (which == REGION_BEYOND_RANGE)
        return q->c->op == &cast_op && fabsf(x) > qc_format_largest(qc_format_find(q->c->recipe.element));
    return which == REGION_ZERO_BLOCKS                                ? x == 0
           : which == REGION_NAN_INPUTS || which == REGION_NAN_BLOCKS ? isnan(x)
                                                                      : isinf(x);
}

static void mark_blocks(const inquiry *q, const operand *item, region which, uint8_t *mask) {
    block_grid grid = grid_of(q->c, &q->want, ends_with(item->name, "columnwise"));
    if (!grid.scales || (item != grid.scales && !item->is_data) ||
        (which != REGION_PARTIAL_BLOCKS && q->c->op != &quantize_op))
        return;
    uint8_t *found = must_allocate((size_t)(grid.down * grid.across), 1);
    bool wants_all = which == REGION_ZERO_BLOCKS;
    for (int64_t i = 0; i < grid.rows * grid.cols; i++)
        found[block_at(&grid, i)] |= which == REGION_PARTIAL_BLOCKS
                                         ? i % grid.cols >= grid.cols / grid.width * grid.width ||
                                               i / grid.cols >= grid.rows / grid.height * grid.height
                                         : input_is(q, which, value_of(&q->want.items[0], i)) != wants_all;
    for (int64_t i = 0; i < grid.rows * grid.cols; i++)
        mask[item->is_data ? i : scale_at(&grid, i)] = found[block_at(&grid, i)] != wants_all;
    free(found);
}

static void mark_groups(const test_case *c, region which, uint8_t *mask) {
    bool after_empty = false;
    for (int64_t g = 0; g < c->groups; g++) {
        size_t outputs = (size_t)c->group_sizes[g][0] * (size_t)c->group_sizes[g][1];
        memset(mask, which == REGION_EMPTY_SUMS ? c->group_sizes[g][2] == 0 : after_empty, outputs);
        after_empty |= outputs == 0 || c->group_sizes[g][2] == 0;
        mask += outputs;
    }
}

uint8_t *region_mask(const inquiry *q, size_t output, region which) {
    const test_case *c = q->c;
    const operand *item = &q->want.items[output];
    uint8_t *mask = must_allocate((size_t)element_count(item) + 1, 1);
    bool elementwise = c->op == &cast_op || c->op == &scale_op;
    if (which == REGION_PADDING) {
        uint8_t *row = padding_mask(item);
        for (int64_t i = 0; row && i < element_count(item); i++)
            mask[i] = row[i % item->tensor.cols];
        free(row);
    } else if (which >= REGION_EMPTY_SUMS) {
        mark_groups(c, which, mask);
        if (which == REGION_EMPTY_SUMS && c->op == &gemm_op)
            memset(mask, case_cols(c) == 0, (size_t)element_count(item));
    } else if (which == REGION_NAN_INPUTS || which == REGION_INF_INPUTS || which == REGION_BEYOND_RANGE ||
               (which == REGION_ZERO_BLOCKS && c->op == &scale_op)) {
        for (int64_t i = 0; item->is_data && (elementwise || c->op == &quantize_op) && i < element_count(item); i++)
            mask[i] = input_is(q, which, value_of(&q->want.items[0], i));
    } else {
        mark_blocks(q, item, which, mask);
    }
    if (memchr(mask, 1, (size_t)element_count(item)))
        return mask;
    free(mask);
    return NULL;
}

bool confined_to(const inquiry *q, region which) {
    bool any = false;
    for (size_t n = 0; n < q->want.count; n++) {
        if (q->wrong_count[n] == 0)
            continue;
        uint8_t *mask = region_mask(q, n, which);
        any = mask != NULL;
        for (int64_t i = 0; any && i < element_count(&q->want.items[n]); i++)
            any = mask[i] || !q->wrong[n][i];
        free(mask);
        if (!any)
            break;
    }
    return any;
}
