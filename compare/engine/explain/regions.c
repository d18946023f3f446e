#include "explain/regions.h"

#include <math.h>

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
        return output_with(&q->want, ROLE_CODES) && !op_has_key(q->c->op, "recipe") &&
               fabsf(x) > qc_format_largest(qc_format_find(q->c->recipe.element));
    return which == REGION_ZERO_BLOCKS                                ? x == 0
           : which == REGION_NAN_INPUTS || which == REGION_NAN_BLOCKS ? isnan(x)
                                                                      : isinf(x);
}

static void mark_blocks(const inquiry *q, const operand *item, region which, uint8_t *mask) {
    block_grid grid = grid_of(q->c, &q->want, item->second_direction);
    const operand *x = input_with(&q->want, ROLE_VALUES);
    if (!grid.scales || (item != grid.scales && !item->is_data) ||
        (which != REGION_PARTIAL_BLOCKS && !(x && element_count(x) == grid.rows * grid.cols)))
        return;
    uint8_t *found = must_allocate((size_t)(grid.down * grid.across), 1);
    bool wants_all = which == REGION_ZERO_BLOCKS;
    for (int64_t i = 0; i < grid.rows * grid.cols; i++)
        found[block_at(&grid, i)] |= which == REGION_PARTIAL_BLOCKS
                                         ? i % grid.cols >= grid.cols / grid.width * grid.width ||
                                               i / grid.cols >= grid.rows / grid.height * grid.height
                                         : input_is(q, which, value_of(x, i)) != wants_all;
    for (int64_t i = 0; i < grid.rows * grid.cols; i++)
        mask[item->is_data ? i : scale_at(&grid, i)] = found[block_at(&grid, i)] != wants_all;
    free(found);
}

uint8_t *region_mask(const inquiry *q, size_t output, region which) {
    const test_case *c = q->c;
    const operand *item = &q->want.items[output];
    uint8_t *mask = must_allocate((size_t)element_count(item) + 1, 1);
    const operand *x = main_input(c, &q->want);
    bool is_aligned = (x->role == ROLE_VALUES || x->role == ROLE_AMAXES) && item->is_data &&
                      element_count(x) == element_count(item);
    if (which == REGION_PADDING) {
        uint8_t *row = padding_mask(item);
        for (int64_t i = 0; row && i < element_count(item); i++)
            mask[i] = row[i % item->tensor.cols];
        free(row);
    } else if (which == REGION_EMPTY_SUMS || which == REGION_AFTER_EMPTY_GROUP) {
        if (q->own->mark_empty && item == main_output(&q->want))
            q->own->mark_empty(c, which == REGION_AFTER_EMPTY_GROUP, mask);
    } else if (which == REGION_NAN_INPUTS || which == REGION_INF_INPUTS || which == REGION_BEYOND_RANGE ||
               (which == REGION_ZERO_BLOCKS && x->role == ROLE_AMAXES)) {
        for (int64_t i = 0; is_aligned && i < element_count(item); i++)
            mask[i] = input_is(q, which, value_of(x, i));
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
