/* What faulty kernels do and the notation cannot say. */
#include <math.h>
#include <stdio.h>

#include "explain/editing.h"

#define LARGEST_FITTED_BLOCK 8192 /* fitting a constant within a reduction repeats that a hundred times */

static float argument(term_pool *pool, const term *call, int index, place at) {
    return evaluate(pool, call->arguments[index], at);
}

static float at_element(term_pool *pool, const term *call, int64_t element) {
    return argument(pool, call, 0, (place){element, block_of_element(&pool->shape, element)});
}

static float by_logarithm(term_pool *pool, const term *call, place at) {
    float logarithm = log2f(argument(pool, call, 0, at));
    return exp2f(call->op->variant > 0   ? ceilf(logarithm)
                 : call->op->variant < 0 ? floorf(logarithm)
                                         : rintf(logarithm));
}

enum coverage {
    LEADING,
    TRAILING,
    LEADING_ROWS,
    FIRST_HALF,
    SECOND_HALF,
    EVEN_COLUMNS,
    ODD_COLUMNS,
    FIRST_ROW,
    ALL_BUT_LAST,
    WHOLE_BLOCKS
};

/* The element if a reduction covers it, and else 0. */
static float covered(term_pool *pool, const term *call, place at) {
    const block_shape *shape = &pool->shape;
    int64_t col = at.element % shape->cols % shape->width;
    int64_t row = at.element / shape->cols % shape->height;
    float count = call->op->arity > 1 ? argument(pool, call, 1, at) : 0;
    const bool covers[] = {[LEADING] = (float)col + 1 <= count,
                           [TRAILING] = (float)(shape->width - col) <= count,
                           [LEADING_ROWS] = (float)row + 1 <= count,
                           [FIRST_HALF] = 2 * col < shape->width,
                           [SECOND_HALF] = 2 * col >= shape->width,
                           [EVEN_COLUMNS] = col % 2 == 0,
                           [ODD_COLUMNS] = col % 2 == 1,
                           [FIRST_ROW] = row == 0,
                           [ALL_BUT_LAST] = col + 1 < shape->width,
                           [WHOLE_BLOCKS] = at.element % shape->cols < shape->cols / shape->width * shape->width};
    return covers[call->op->variant] ? argument(pool, call, 0, at) : 0;
}

/* The larger of a block's amax and that of what lies behind a partial block in memory. */
static float overrun(term_pool *pool, const term *call, place at) {
    const block_shape *shape = &pool->shape;
    const term *reduction = call->arguments[0];
    float amax = argument(pool, call, 0, at);
    int64_t first = first_of_block(shape, at.block);
    for (int64_t row = 0;
         is_reduction(reduction) && row < shape->height && first % shape->cols + shape->width > shape->cols; row++)
        for (int64_t i = first + row * shape->cols, end = i + shape->width;
             i < min_i64(end, shape->rows * shape->cols); i++)
            amax = qc_apply_node(&reduction->op->node, pool->input, amax, at_element(pool, reduction, i), 0);
    return amax;
}

/* At an edge a kernel may stay where it is, or go round to the other side. */
static const struct {
    int down, across;
    bool wraps;
} steps[] = {{0, -1},
             {0, -1, true},
             {0, 1},
             {0, 1, true},
             {-1, 0},
             {-1, 0, true},
             {1, 0},
             {1, 0, true},
             {0, -INT32_MAX},
             {-INT32_MAX, 0},
             {-INT32_MAX, -INT32_MAX}};

static int64_t step_along(int64_t at, int step, int64_t extent, bool wraps) {
    return wraps ? (at + step + extent) % extent : min_i64(max_i64(at + step, 0), extent - 1);
}

static float of_neighbour(term_pool *pool, const term *call, place at) {
    int64_t across = ceil_div(pool->shape.cols, pool->shape.width);
    int n = call->op->variant;
    int64_t block =
        step_along(at.block / across, steps[n].down, count_blocks(&pool->shape) / across, steps[n].wraps) * across +
        step_along(at.block % across, steps[n].across, across, steps[n].wraps);
    return argument(pool, call, 0, (place){first_of_block(&pool->shape, block), block});
}

static float larger_amax(float a, float b) {
    return isnan(a) || a > b ? a : b;
}

/* The variant is the step between blocks that are reduced together: along a row, or down a column. */
static float with_partner(term_pool *pool, const term *call, place at) {
    int64_t across = ceil_div(pool->shape.cols, pool->shape.width);
    int64_t row = at.block / across ^ call->op->variant;
    int64_t col = at.block % across ^ !call->op->variant;
    int64_t block = col < across && row * across + col < count_blocks(&pool->shape) ? row * across + col : at.block;
    float other = argument(pool, call, 0, (place){first_of_block(&pool->shape, block), block});
    return larger_amax(argument(pool, call, 0, at), other);
}

/* An amax that is not reset between the blocks of a row. */
static float running(term_pool *pool, const term *call, place at) {
    float amax = 0;
    for (int64_t block = at.block - at.block % ceil_div(pool->shape.cols, pool->shape.width); block <= at.block;
         block++)
        amax = larger_amax(amax, argument(pool, call, 0, (place){first_of_block(&pool->shape, block), block}));
    return amax;
}

static float swapped(term_pool *pool, const term *call, place at) {
    int64_t col = at.element % pool->shape.cols;
    return (col ^ 1) < pool->shape.cols ? at_element(pool, call, at.element - col + (col ^ 1)) : 0;
}

static float flushed(term_pool *pool, const term *call, place at) {
    const term *inner = call->arguments[0];
    const qc_format *format = call->op->variant                                ? pool->element
                              : is_conversion(inner) && inner->op->node.format ? inner->op->node.format
                              : inner->op || !(inner->varies & BY_ELEMENT)     ? NULL
                                                                               : pool->input;
    float value = argument(pool, call, 0, at);
    return fabsf(value) < ldexpf(1, 1 - (format ? format->bias : F32_BIAS)) ? copysignf(0, value) : value;
}

/* A conversion whose ties go up, or with the variant down. */
static float with_directed_ties(term_pool *pool, const term *call, place at) {
    const term *conversion = call->arguments[0];
    if (!is_conversion(conversion))
        return argument(pool, call, 0, at);
    float value = argument(pool, conversion, 0, at);
    qc_node node = conversion->op->node;
    node.rounding = (value < 0) == call->op->variant ? QC_ROUND_NEAREST_AWAY : QC_ROUND_NEAREST_ZERO;
    return qc_apply_node(&node, pool->input, value, 0, 0);
}

/* The code of the twin format, read as the right one. */
static float as_twin(term_pool *pool, const term *call, place at) {
    const term *conversion = call->arguments[0];
    const qc_node *node = is_conversion(conversion) ? &conversion->op->node : NULL;
    const qc_format *twin = node && node->format ? qc_format_find(twin_format(node->format->name)) : NULL;
    if (!twin)
        return argument(pool, call, 0, at);
    return qc_decode(node->format,
                     qc_encode(twin, argument(pool, conversion, 0, at), node->rounding, node->overflow, 0));
}

static float masked(term_pool *pool, const term *call, place at) {
    float value = argument(pool, call, 0, at);
    return isfinite(value) ? float_of(bits_of(value) & ~(uint32_t)argument(pool, call, 1, at)) : value;
}

static float wrapped(term_pool *pool, const term *call, place at) {
    float value = rintf(argument(pool, call, 0, at));
    return fabsf(value) < 0x1p31F ? (float)((int32_t)(((uint32_t)(int32_t)value + 128) & 0xFF) - 128) : value;
}

// clang-format off
static const struct {
    const char *name;
    float (*own)(term_pool *pool, const term *call, place at);
    int variant, arity;
} own_operations[] = {
    {"log2_up", by_logarithm, 1, 1}, {"log2_down", by_logarithm, -1, 1}, {"log2_nearest", by_logarithm, 0, 1},
    {"leading", covered, LEADING, 2}, {"trailing", covered, TRAILING, 2}, {"leading_rows", covered, LEADING_ROWS, 2},
    {"front_half", covered, FIRST_HALF, 1}, {"back_half", covered, SECOND_HALF, 1},
    {"evens", covered, EVEN_COLUMNS, 1}, {"odds", covered, ODD_COLUMNS, 1}, {"top_row", covered, FIRST_ROW, 1},
    {"but_last", covered, ALL_BUT_LAST, 1}, {"whole_blocks", covered, WHOLE_BLOCKS, 1},
    {"overrun", overrun, 0, 1}, {"paired_across", with_partner, 0, 1}, {"paired_down", with_partner, 1, 1},
    {"running", running, 0, 1},
    {"before", of_neighbour, 0, 1}, {"before_around", of_neighbour, 1, 1},
    {"after", of_neighbour, 2, 1}, {"after_around", of_neighbour, 3, 1},
    {"above", of_neighbour, 4, 1}, {"above_around", of_neighbour, 5, 1},
    {"below", of_neighbour, 6, 1}, {"below_around", of_neighbour, 7, 1},
    {"leftmost", of_neighbour, 8, 1}, {"topmost", of_neighbour, 9, 1}, {"very_first", of_neighbour, 10, 1},
    {"swapped", swapped, 0, 1}, {"flushed", flushed, 0, 1}, {"flushed_early", flushed, 1, 1},
    {"ties_up", with_directed_ties, 0, 1}, {"ties_down", with_directed_ties, 1, 1},
    {"as_twin", as_twin, 0, 1}, {"masked", masked, 0, 2}, {"wrapped", wrapped, 0, 1},
};

#define COVERING(inner, kind, words) \
    {"amax(A)", "amax(" inner ")", kind, AT_SCALES, words}, {"amax_nan(A)", "amax_nan(" inner ")", kind, AT_SCALES, words}
#define AROUND(outer, kind, words) \
    {"amax(A)", outer "(amax(A))", kind, AT_SCALES, words}, {"amax_nan(A)", outer "(amax_nan(A))", kind, AT_SCALES, words}
#define IN_PLACE(to, kind) {"amax(A)", to, kind, AT_SCALES}, {"amax_nan(A)", to, kind, AT_SCALES}
#define NEIGHBOUR(name, whose) {"A", name "(A)", EDIT_USE, AT_SCALES, "%s is that of " whose}
#define LOG2 ", with a float log2 that is wrong beside a power of two"

static const edit_rule fault_rules[] = {
    {"pow2_up(A)", "log2_up(A)", EDIT_POWER, AT_SCALES, "these bytes match exp2(ceil(log2(%s)))" LOG2},
    {"pow2_down(A)", "log2_down(A)", EDIT_POWER, AT_SCALES, "these bytes match exp2(floor(log2(%s)))" LOG2},
    {"pow2_up(A)", "log2_nearest(A)", EDIT_POWER, AT_SCALES, "these bytes match exp2(rint(log2(%s)))"},
    {"pow2_down(A)", "log2_nearest(A)", EDIT_POWER, AT_SCALES, "these bytes match exp2(rint(log2(%s)))"},
    {"pow2_up(A)", "2 * pow2_down(A)", EDIT_POWER, AT_SCALES},
    {"pow2_up(A)", "pow2_round(A, 0)", EDIT_POWER, AT_SCALES},
    {"pow2_down(A)", "pow2_round(A, 0)", EDIT_POWER, AT_SCALES},

    COVERING("front_half(A)", EDIT_REDUCTION, "the amax of %s covers only the first half of each block"),
    COVERING("back_half(A)", EDIT_REDUCTION, "the amax of %s covers only the second half of each block"),
    COVERING("evens(A)", EDIT_REDUCTION, "the amax of %s covers only the even columns"),
    COVERING("odds(A)", EDIT_REDUCTION, "the amax of %s covers only the odd columns"),
    COVERING("top_row(A)", EDIT_REDUCTION, "the amax of %s covers only each block's first row"),
    COVERING("but_last(A)", EDIT_REDUCTION, "the amax of %s leaves out each block's last column"),
    COVERING("max_nan(A, 0)", EDIT_REDUCTION, "the amax of %s is its largest value, not its largest magnitude"),
    COVERING("whole_blocks(A)", EDIT_RAGGED, "the amax of %s is taken as zero in a row's last, partial block"),
    AROUND("overrun", EDIT_RAGGED, "the amax of %s takes in the start of the next row, in a row's last block"),
    AROUND("paired_across", EDIT_REDUCTION, "the amax of %s covers two blocks side by side"),
    AROUND("paired_down", EDIT_REDUCTION, "the amax of %s covers two blocks, one above the other"),
    AROUND("running", EDIT_REDUCTION, "the amax of %s is not reset between the blocks of a row"),
    IN_PLACE("highest(A)", EDIT_REDUCTION), IN_PLACE("abs(highest(A))", EDIT_REDUCTION),
    IN_PLACE("abs(lowest(A))", EDIT_REDUCTION), IN_PLACE("highest(A) - lowest(A)", EDIT_REDUCTION),
    IN_PLACE("amax_row(A)", EDIT_REDUCTION), IN_PLACE("amax_tensor(A)", EDIT_REDUCTION),
    IN_PLACE("sum(abs(A))", EDIT_REDUCTION),

    NEIGHBOUR("before", "the block before"), NEIGHBOUR("before_around", "the block before"),
    NEIGHBOUR("after", "the next block"), NEIGHBOUR("after_around", "the next block"),
    NEIGHBOUR("above", "the block above"), NEIGHBOUR("above_around", "the block above"),
    NEIGHBOUR("below", "the block below"), NEIGHBOUR("below_around", "the block below"),
    NEIGHBOUR("leftmost", "each row's first block"), NEIGHBOUR("topmost", "the first row"),
    NEIGHBOUR("very_first", "the first block"),
    {"A * B * C", "A * bf16(B * C)", EDIT_PRECISION, AT_DATA},
    {"A * B * C", "A * f16(B * C)", EDIT_PRECISION, AT_DATA},
    {"A / B", "A * bf16(1 / B)", EDIT_PRECISION, AT_DATA},
    {"A / B", "A * f16(1 / B)", EDIT_PRECISION, AT_DATA},
    {"A * (1 / B)", "A / bf16(B)", EDIT_PRECISION, AT_DATA},
    {"A * (1 / B)", "A / f16(B)", EDIT_PRECISION, AT_DATA},
    {"A * (1 / B)", "A * (Q / R)", EDIT_ORDER, AT_ELEMENTS},
    {"A / B", "A * (Q / R)", EDIT_ORDER, AT_ELEMENTS},
    {"A * (1 / B)", "A / R * Q", EDIT_ORDER, AT_ELEMENTS},
    {"A * (1 / B)", "A * Q / R", EDIT_ORDER, AT_ELEMENTS},
    {"A * B", "B / A", EDIT_USE, AT_SCALES},
    {"A", "A * A", EDIT_USE, AT_SCALES},

    {"e2m1(A)", "swapped(e2m1(A))", EDIT_NIBBLES, AT_ELEMENTS, "each pair's first element lies in the high nibble"},
    {"e4m3(A)", "as_twin(e4m3(A))", EDIT_TWIN_FORMAT, AT_ELEMENTS, "the codes are those of e4m3fnuz"},
    {"e5m2(A)", "as_twin(e5m2(A))", EDIT_TWIN_FORMAT, AT_ELEMENTS, "the codes are those of e5m2fnuz"},
    {"expf(-A)", "expf(-1.702 * A)", EDIT_ACTIVATION, AT_ELEMENTS},
    {"expf(-A)", "expf(A)", EDIT_ACTIVATION, AT_ELEMENTS},
    {"A", "max_nan(A, 1.17549435e-38)", EDIT_SUBNORMAL, AT_SCALES},
    {"A", "flushed(A)", EDIT_SUBNORMAL, AT_DATA, "subnormals in %s are flushed to zero"},
    {"A", "flushed(A) + 0", EDIT_SUBNORMAL, AT_ELEMENTS, "subnormals in %s are flushed to +0"},
    {"A", "flushed_early(A)", EDIT_SUBNORMAL, AT_RESULT, "%s is flushed to zero below the least normal code"},
    {"A", "ties_up(A)", EDIT_ROUNDING, AT_DATA, "the ties of %s go toward +Inf, as with floor(v + 0.5)"},
    {"A", "ties_down(A)", EDIT_ROUNDING, AT_DATA, "the ties of %s go toward -Inf"},
    {"A", "wrapped(A)", EDIT_OVERFLOW, AT_INTEGER, "%s wraps around in eight bits, and does not saturate"},
    {"A", "e4m3(A)", EDIT_PRECISION, AT_SCALES | AT_RESULT},
    {"A", "f16_cut(A)", EDIT_PRECISION, AT_DATA},
    {"A", "bf16_cut(A)", EDIT_PRECISION, AT_ELEMENTS},
    {"A", "where(A == 0, 0, A)", EDIT_SPECIAL, AT_ELEMENTS},
    {"A", "where(abs(A) < 1 / 0, A, 0)", EDIT_SPECIAL, AT_ELEMENTS},
    {"A", "where(abs(A) < 1 / 0, A, 0 / 0)", EDIT_SPECIAL, AT_ELEMENTS},
    {"A", "where(Q < abs(A), 0 / 0, A)", EDIT_OVERFLOW, AT_RESULT},
    {"A", "where(abs(A) < ?, 0 * A, A)", EDIT_SUBNORMAL, AT_RESULT},
};

static const edit_rule rules_within_blocks[] = {
    COVERING("leading(A, ?)", EDIT_REDUCTION, "the amax of %s covers only each block's first %c columns"),
    COVERING("trailing(A, ?)", EDIT_REDUCTION, "the amax of %s covers only each block's last %c columns"),
    COVERING("leading_rows(A, ?)", EDIT_REDUCTION, "the amax of %s covers only each block's first %c rows"),
};
// clang-format on

void add_fault_rules(editor *e) {
    for (size_t i = 0; i < COUNT_OF(own_operations); i++) {
        operation own = {.kind = QC_KIND_POINTWISE,
                         .arity = own_operations[i].arity,
                         .own = own_operations[i].own,
                         .variant = own_operations[i].variant,
                         .length = 4};
        snprintf(own.name, sizeof own.name, "%s", own_operations[i].name);
        add_operation(&e->pool, &own);
    }
    /* A type's name says more than T. */
    for (size_t i = 0; i < e->pool.operation_count; i++)
        e->pool.operations[i]->length += 2 * starts_with(e->pool.operations[i]->name, "T");
    add_rules(&e->pool, &e->book, fault_rules, COUNT_OF(fault_rules));
    if (e->pool.shape.height * e->pool.shape.width <= LARGEST_FITTED_BLOCK)
        add_rules(&e->pool, &e->book, rules_within_blocks, COUNT_OF(rules_within_blocks));
}

static void add_mask(editor *e, edits *list, const term *rounding, uint32_t mask) {
    term *constant = number_term(&e->pool, (float)mask);
    term *inner = build_term(&e->pool, "masked(A, B)", rounding->arguments[0], constant);
    add_to_edits(list, (edit){(term *)rounding, with_argument(&e->pool, rounding, 0, inner), EDIT_ROUNDING,
                              "the rounding of %s ignores the fraction bits %x", rounding->arguments[0], constant});
}

static void add_swapped_halves(editor *e, const term_list *all, edits *list) {
    term *halves[2] = {0};
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i]->name && strchr(all->items[i]->name, '('))
            halves[halves[0] != NULL] = all->items[i];
    for (size_t i = 0; halves[1] && i < all->count; i++) {
        term *t = all->items[i];
        if (!holds_term(t, halves[0]) || !holds_term(t, halves[1]))
            continue;
        /* The hole holds one half's place meanwhile. */
        term *to = substitute(&e->pool, t, halves[0], e->pool.hole, NULL);
        to = substitute(&e->pool, substitute(&e->pool, to, halves[1], halves[0], NULL), e->pool.hole, halves[1],
                        NULL);
        add_to_edits(list, (edit){t, to, EDIT_ACTIVATION, "gate and up are swapped"});
        return;
    }
}

/* A rounding that tests too few bits misses the lowest, or else just those that the wrong values have. */
void add_fitted_edits(editor *e, const goal *g, term *root, edits *list) {
    term_list all = {0};
    list_subterms(root, NULL, &all);
    add_swapped_halves(e, &all, list);
    for (size_t n = 0; n < all.count; n++) {
        const term *t = all.items[n];
        if (!t->varies || !(t == root ? is_conversion(t) : is_call(t, "pow2_up")))
            continue;
        uint32_t seen = 0;
        for (int64_t i = 0, size = min_i64(goal_size(&e->pool, g), 1 << 16); i < size; i++)
            if (!meets_at(&e->pool, g, root, i))
                seen |= bits_of(evaluate(&e->pool, t->arguments[0], goal_place(&e->pool, g, i))) & F32_FRACTION;
        if (seen && seen != F32_FRACTION)
            add_mask(e, list, t, seen);
        for (int bits = 1; bits < F32_FRACTION_BITS; bits++)
            add_mask(e, list, t, (1U << bits) - 1);
    }
}
