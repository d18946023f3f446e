/* The forms that a search starts from. An output is built in layers, and each layer takes the one before as A.
 * Floors, clamps, guards and rarer roundings are left to the edits. */
#include <quantcheck/traits.h>

#include "identify/formula_search.h"

#define MAX_LAYERS 6
#define LAYER(patterns) patterns, COUNT_OF(patterns)

// clang-format off
/* How far the values reach. I is an input. */
static const char *const symmetric_reaches[] = {"amax(A)", "min(amax(A), I)", "highest(A) - lowest(A)"};
static const char *const offset_reaches[] = {
    "highest(A) - lowest(A)", "max(highest(A), 0) - min(lowest(A), 0)", "amax(A)"};
static const char *const tensor_reaches[] = {"amax_tensor(A)"};
static const char *const row_reaches[] = {"amax_row(A)"};

static const char *const narrowings[] = {"A", "bf16(A)", "f16(A)"};

/* From the reach to a scale, or to a multiplier that is stored in its place. G is a global scale. */
static const char *const scalings[] = {
    "pow2_down(A) / ?", "A / ?", "A * ?", "div_full(A, ?)", "1 / (? / A)", "div_full(1, div_full(?, A))", "rcp_approx(? / A)",
    "? / A", "? * (1 / A)", "div_full(?, A)", "1 / (A / ?)", "1 / (A * ?)", "1 / bf16(? / A)", "1 / f16(? / A)",
    "pow2_up(A) / ?", "1 / pow2_down(? / A)",
    "A / ? / G", "A / ? * G", "A * ? * G", "A * (G * ?)", "A * (G / ?)", "A * G / ?", "A / (G * ?)"};
static const char *const scale_roundings[] = {"A", "bf16(A)", "f16(A)", "pow2_up(A)", "pow2_down(A)", "e4m3(A)"};

/* What A is divided by. B is a term of an earlier output, or an input. */
static const char *const divisors[] = {"B", "B * G", "B / G", "B * (1 / G)"};

/* Here B is that divisor. */
static const char *const quotients[] = {
    "A / B", "A * (1 / B)", "div_full(A, B)", "A * div_full(1, B)", "A * B",
    "A * bf16(1 / B)", "A * f16(1 / B)", "A / bf16(B)", "A / f16(B)",
    "A * (? / B)", "A * div_full(?, B)", "A * (? * (1 / B))", "A / B * ?", "A * ? / B", "A * (1 / B) * ?",
    "A * bf16(? / B)", "A * f16(? / B)", "A * pow2_down(? / B)", "A * (G / B)", "A * (1 / G / B)"};

static const char *const zero_points[] = {
    "-A", "A", "-? - A", "? - A", "-? - rint(A)", "? - rint(A)", "-? - round_away(A)", "? - trunc(A)"};
static const char *const shifts[] = {
    "A", "A + Z", "i32(A) + Z", "A - Z", "i32(A) - Z", "round_away(A) + Z", "bf16(A + Z)", "f16(A + Z)"};
static const char *const integer_roundings[] = {"A", "trunc(A)", "round_away(A)", "floor(A)"};
static const char *const unsigned_shifts[] = {"A", "A + 128", "A + 127", "A + 8"};
// clang-format on

typedef struct layer {
    term *patterns[32];
    size_t count;
} layer;

typedef struct sower {
    formula_search *s;
    const goal *g;
    layer layers[MAX_LAYERS];
    size_t depth;
    blanks with;
    term_list other_scales; /* steps that the scale may have had, though its shortest form lacks them */
    void (*offer)(void *context, term *seed);
    void *context;
} sower;

static void add_layer(sower *w, const char *const *patterns, size_t count) {
    layer *added = &w->layers[w->depth++];
    for (added->count = 0; added->count < count; added->count++)
        added->patterns[added->count] = read_pattern(&w->s->pool, patterns[added->count]);
}

static bool has_blank(const term *pattern, const char *letter) {
    for (int i = 0; pattern && pattern->op && i < pattern->op->arity; i++)
        if (has_blank(pattern->arguments[i], letter))
            return true;
    return pattern && same(pattern->name, letter);
}

static bool changes_nothing(const sower *w, term *before, term *after) {
    for (size_t i = 0; i < w->g->sample_count; i++)
        if (!same_value(evaluate(&w->s->pool, before, w->g->samples[i]),
                        evaluate(&w->s->pool, after, w->g->samples[i])))
            return false;
    return true;
}

static void grow(sower *w, size_t depth, term *t) {
    term_pool *pool = &w->s->pool;
    if (depth == w->depth) {
        const operation *store = find_operation(pool, w->g->format->name);
        t = same(store->name, "f32") || t->op == store ? t : call_term(pool, store, &t);
        if (suits_goal(pool, w->g, t))
            w->offer(w->context, t);
        return;
    }
    for (size_t i = 0; i < w->layers[depth].count; i++) {
        w->with.BLANK('A') = t;
        term *next = fill_pattern(pool, w->layers[depth].patterns[i], &w->with);
        bool has_two_holes = t->varies & BY_HOLE && w->layers[depth].patterns[i]->varies & BY_HOLE;
        if (next && !has_two_holes &&
            (next == t || next->varies & BY_HOLE || !is_conversion(next) || !changes_nothing(w, t, next)))
            grow(w, depth + 1, next);
    }
}

/* The terms of the outputs so far that have these extents, and then the inputs. */
static term_list list_known(const sower *w, stage which, unsigned varies, bool with_inputs) {
    term_list all = {0};
    term_list known = {0};
    for (stage earlier = 0; earlier != which; earlier++)
        if (w->s->best.outputs[earlier] && earlier != STAGE_ZERO_POINT)
            list_subterms(w->s->best.outputs[earlier], NULL, &all);
    for (size_t i = 0; with_inputs && i < w->other_scales.count; i++)
        list_subterms(w->other_scales.items[i], &w->other_scales, &all);
    for (size_t i = 0; with_inputs && i < w->s->given.count; i++)
        list_subterms(w->s->given.items[i], NULL, &all);
    for (size_t i = all.count; i-- > 0;) {
        term *t = all.items[i];
        if ((t->varies & ~(unsigned)BY_DATA) == varies && t->varies &&
            !(t->op && t->op->kind == QC_KIND_COMPARISON))
            known.items[known.count++] = t;
    }
    return known;
}

/* The values that an earlier output reduced, or else all that may have been quantized. */
static term_list list_values(const sower *w, stage which) {
    term_list known = list_known(w, which, BY_BLOCK, false);
    for (size_t i = 0; i < known.count; i++)
        if (is_reduction(known.items[i]))
            return (term_list){{known.items[i]->arguments[0]}, 1};
    return w->s->values;
}

static term_list list_globals(sower *w, stage which) {
    term_list globals = list_known(w, which, w->s->goals[STAGE_GLOBAL].varies, true);
    for (size_t i = 0, count = globals.count; i < count && globals.count < MAX_SUBTERMS; i++)
        if (is_reduction(globals.items[i])) {
            term *range = number_term(&w->s->pool, 448 * qc_format_largest(w->s->pool.element));
            globals.items[globals.count++] = build_term(&w->s->pool, "A / B", range, globals.items[i]);
        }
    return globals;
}

static void sow_scales(sower *w, stage which) {
    if (which == STAGE_GLOBAL && w->g->varies)
        add_layer(w, LAYER(row_reaches));
    else if (which == STAGE_GLOBAL)
        add_layer(w, LAYER(tensor_reaches));
    else if (w->s->as.formats[STAGE_ZERO_POINT])
        add_layer(w, LAYER(offset_reaches));
    else
        add_layer(w, LAYER(symmetric_reaches));
    add_layer(w, LAYER(narrowings));
    add_layer(w, LAYER(scalings));
    add_layer(w, LAYER(scale_roundings));
    term_list globals = list_globals(w, which);
    for (size_t n = 0; n == 0 || n < globals.count; n++) {
        w->with.BLANK('G') = w->with.BLANK('I') = globals.items[n];
        for (size_t i = 0; i < w->s->values.count; i++)
            grow(w, 0, w->s->values.items[i]);
    }
}

static void sow_quotients(sower *w, stage which, const term_list *dividends) {
    term_list scales = list_known(w, which, BY_BLOCK, true);
    term_list globals = list_globals(w, which);
    for (size_t i = 0, count = scales.count ? 0 : globals.count; i < count; i++)
        scales.items[scales.count++] = globals.items[i];
    for (size_t form = 0; form < COUNT_OF(divisors); form++) {
        term *divisor = read_pattern(&w->s->pool, divisors[form]);
        for (size_t n = 0; n < globals.count || (n == 0 && !has_blank(divisor, "G")); n++)
            for (size_t i = 0; i < scales.count; i++) {
                w->with.BLANK('G') = globals.items[n] == scales.items[i] ? NULL : globals.items[n];
                w->with.BLANK('B') = scales.items[i];
                w->with.BLANK('B') = fill_pattern(&w->s->pool, divisor, &w->with);
                for (size_t k = 0; w->with.BLANK('B') && k < dividends->count; k++)
                    grow(w, 0, dividends->items[k]);
            }
    }
}

/* The block's least value, as the scale has it, and with `both_ends` its greatest too. */
static term_list list_ends(const sower *w, stage which, bool both_ends) {
    term_list known = list_known(w, which, BY_BLOCK, false);
    term_list ends = {0};
    for (size_t i = 0; i < known.count; i++) {
        const term *end = is_call(known.items[i], "min") || is_call(known.items[i], "max")
                              ? known.items[i]->arguments[0]
                              : known.items[i];
        if (is_call(end, "lowest") || (both_ends && is_call(end, "highest")))
            ends.items[ends.count++] = known.items[i];
    }
    return ends;
}

static void sow_zero_points(sower *w) {
    add_layer(w, quotients, 4);
    add_layer(w, LAYER(narrowings));
    add_layer(w, LAYER(zero_points));
    add_layer(w, LAYER(integer_roundings));
    term_list ends = list_ends(w, STAGE_ZERO_POINT, true);
    list_subterms(
        build_term(&w->s->pool, "lowest(A)", list_values(w, STAGE_ZERO_POINT).items[0], NULL),
        &(term_list){{build_term(&w->s->pool, "lowest(A)", list_values(w, STAGE_ZERO_POINT).items[0], NULL)}, 1},
        &ends);
    sow_quotients(w, STAGE_ZERO_POINT, &ends);
}

/* The stored scales cannot tell a floor on the amax from one on the scale, and the elements may use the first. */
static void find_other_scales(sower *w) {
    formula_search *s = w->s;
    term *scale = s->best.outputs[STAGE_SCALE];
    sample_list all;
    list_wrong_samples(&s->pool, &s->goals[STAGE_SCALE], NULL, &all);
    edits list = scale ? list_edits(&s->pool, &s->book, scale, NULL) : (edits){0};
    term_list own = {0};
    if (scale)
        list_subterms(scale, NULL, &own);
    for (edit *move = list.items; move < list.items + list.count; move++) {
        int error;
        term *moved =
            move->moves ? try_edit(&s->pool, &s->goals[STAGE_SCALE], scale, NULL, move, &all, 0, &error) : NULL;
        term_list steps = own;
        if (moved)
            list_subterms(moved, NULL, &steps);
        for (size_t i = own.count; i < steps.count; i++)
            if (steps.items[i]->op && steps.items[i]->op->arity == 2 &&
                steps.items[i]->arguments[1] == move->constant && is_reduction(steps.items[i]->arguments[0]) &&
                w->other_scales.count < MAX_SUBTERMS)
                w->other_scales.items[w->other_scales.count++] = steps.items[i];
    }
    free(list.items);
}

static void sow_elements(sower *w) {
    const qc_encoding_traits *traits = qc_encoding_traits_of(w->g->format->encoding);
    find_other_scales(w);
    add_layer(w, LAYER(quotients));
    add_layer(w, LAYER(narrowings));
    if ((w->with.BLANK('Z') = w->s->best.outputs[STAGE_ZERO_POINT]))
        add_layer(w, LAYER(shifts));
    else if (!traits->has_sign)
        add_layer(w, LAYER(unsigned_shifts));
    if (!traits->is_float)
        add_layer(w, LAYER(integer_roundings));
    term_list values = list_values(w, STAGE_ELEMENTS);
    term_list ends = list_ends(w, STAGE_ELEMENTS, false);
    for (size_t i = 0; i < ends.count; i++) {
        values.items[values.count++] = build_term(&w->s->pool, "A - B", values.items[0], ends.items[i]);
    }
    sow_quotients(w, STAGE_ELEMENTS, &values);
    /* With no scale at all, it is a cast, perhaps after a constant factor. */
    for (size_t i = 0; i < values.count && !w->s->as.formats[STAGE_SCALE]; i++) {
        grow(w, 1, values.items[i]);
        grow(w, 1, build_term(&w->s->pool, "A * ?", values.items[i], NULL));
    }
}

void sow(formula_search *s, stage which, void (*offer)(void *context, term *seed), void *context) {
    sower w = {s, &s->goals[which], .offer = offer, .context = context};
    if (which == STAGE_ELEMENTS)
        sow_elements(&w);
    else if (which == STAGE_ZERO_POINT)
        sow_zero_points(&w);
    else
        sow_scales(&w, which);
}
