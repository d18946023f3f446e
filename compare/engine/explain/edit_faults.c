/* The edits that only a faulty kernel makes, which `identify` has no use for. */
#include "explain/editing.h"

#define LARGEST_FITTED_BLOCK 8192 /* fitting a constant within a reduction repeats that a hundred times */

// clang-format off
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
    {"pow2_down(A)", "where(A < 1, log2_up(A), log2_down(A))", EDIT_POWER, AT_SCALES, "these bytes match exp2(trunc(log2(%s)))"},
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
    {"A", "e5m2(A)", EDIT_PRECISION, AT_RESULT},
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
    add_faulty_operations(&e->pool);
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
