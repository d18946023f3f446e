#include "terms/edit.h"

#include <quantcheck/traits.h>

typedef struct lister {
    term_pool *pool;
    const rule_book *book;
    term *root, *amax;
    edits found;
} lister;

void add_to_edits(edits *list, edit added) {
    if (!added.to || added.to == added.from)
        return;
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 256;
        list->items = must_resize(list->items, list->capacity, sizeof added);
    }
    list->items[list->count++] = added;
}

static unsigned position_of(const lister *l, const term *t) {
    if (t->op && t->op->kind == QC_KIND_COMPARISON)
        return 0;
    unsigned at = !t->varies ? (t->op ? AT_CONSTANTS : 0) : t->varies & BY_ELEMENT ? AT_ELEMENTS : AT_SCALES;
    if (!is_conversion(l->root) || l->root->arguments[0] != t || !l->root->op->node.format)
        return at;
    const qc_format *format = l->root->op->node.format;
    bool is_integer = qc_encoding_traits_of(format->encoding)->is_integer || format->encoding == QC_ENCODING_BITS;
    return at | (is_integer ? AT_INTEGER | AT_RESULT : t->varies & BY_ELEMENT ? AT_RESULT : 0);
}

static void apply_rules(lister *l, term *t) {
    unsigned at = position_of(l, t);
    for (const read_rule *r = l->book->rules; r < l->book->rules + l->book->count; r++) {
        if (!(r->rule->at & at) || (r->from->op && r->from->op != t->op))
            continue;
        blanks with = {.BLANK('R') = l->amax};
        if (!match_pattern(r->from, t, &with))
            continue;
        edit change = {t, fill_pattern(l->pool, r->to, &with), r->rule->kind, r->rule->words, with.BLANK('A')};
        add_to_edits(&l->found, change);
        for (size_t i = 0, count = change.to ? 0 : l->book->inputs.count; i < count; i++) {
            with.BLANK('I') = l->book->inputs.items[i];
            change.to = fill_pattern(l->pool, r->to, &with);
            add_to_edits(&l->found, change);
        }
    }
}

/* What kind of edit it is to leave this step out, or to change its constant. */
static edit_kind kind_of_step(const term *t, bool drops_data) {
    static const struct {
        const char *start;
        edit_kind kind;
    } kinds[] = {{"m", EDIT_LIMIT},        {"clamp", EDIT_LIMIT},  {"+", EDIT_OFFSET},       {"-", EDIT_OFFSET},
                 {"where", EDIT_SPECIAL},  {"pow2", EDIT_POWER},   {"<", EDIT_SPECIAL},      {"=", EDIT_SPECIAL},
                 {">", EDIT_SPECIAL},      {"!", EDIT_SPECIAL},    {"trunc", EDIT_ROUNDING}, {"r", EDIT_ROUNDING},
                 {"floor", EDIT_ROUNDING}, {"ceil", EDIT_ROUNDING}};
    if (is_conversion(t))
        return EDIT_PRECISION;
    for (size_t i = 0; i < COUNT_OF(kinds) && !strstr(t->op->name, "approx"); i++)
        if (starts_with(t->op->name, kinds[i].start))
            return kinds[i].kind;
    return drops_data ? EDIT_USE : EDIT_FACTOR;
}

/* Under a power of two, a fit could not tell 8 from 6. */
static void shift_constant(lister *l, term *t, int index) {
    static const float factors[] = {2, 0.5F, 4, 0.25F};
    for (size_t i = 0;
         i < COUNT_OF(factors) && is_number(t->arguments[index]) && kind_of_step(t, false) == EDIT_FACTOR; i++) {
        term *constant = number_term(l->pool, t->arguments[index]->number * factors[i]);
        add_to_edits(&l->found,
                     (edit){t, with_argument(l->pool, t, index, constant), EDIT_FACTOR, .constant = constant});
    }
}

static void vary_arguments(lister *l, term *t) {
    for (int i = 0; i < t->op->arity && t->varies && !t->op->own; i++) {
        term *argument = t->arguments[i];
        if (!argument->varies) {
            shift_constant(l, t, i);
            bool negative = evaluate(l->pool, argument, (place){0}) < 0;
            term *hole =
                negative ? call_term(l->pool, find_operation(l->pool, "neg"), &l->pool->hole) : l->pool->hole;
            add_to_edits(&l->found, (edit){t, with_argument(l->pool, t, i, hole), kind_of_step(t, false)});
        } else if (!is_reduction(t) && t->op->kind != QC_KIND_COMPARISON && (i > 0 || !is_call(t, "where")) &&
                   (argument->varies & BY_ELEMENT) == (t->varies & BY_ELEMENT)) {
            add_to_edits(&l->found,
                         (edit){t, argument, kind_of_step(t, t->op->arity != 2 || t->arguments[1 - i]->varies)});
        }
    }
    if (is_call(t, "clamp") && !t->arguments[1]->varies && !t->arguments[2]->varies)
        add_to_edits(&l->found,
                     (edit){t, build_term(l->pool, "clamp(A, -?, ?)", t->arguments[0], NULL), EDIT_LIMIT});
}

static void add_conversion(lister *l, term *t, const qc_node *node, edit_kind kind) {
    add_to_edits(&l->found, (edit){t, call_term(l->pool, operation_of_node(l->pool, node), t->arguments), kind});
}

static void vary_conversion(lister *l, term *t) {
    static const qc_rounding modes[] = {QC_ROUND_NEAREST_EVEN, QC_ROUND_NEAREST_AWAY, QC_ROUND_NEAREST_ZERO,
                                        QC_ROUND_TOWARD_ZERO,  QC_ROUND_UP,           QC_ROUND_DOWN};
    qc_node node = t->op->node;
    const qc_format *format = node.format ? node.format : l->pool->input;
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        node.rounding = modes[i];
        add_conversion(l, t, &node, EDIT_ROUNDING);
    }
    node = t->op->node;
    node.overflow = node.overflow == QC_OVERFLOW_SATURATE ? QC_OVERFLOW_NONFINITE : QC_OVERFLOW_SATURATE;
    if (qc_format_has_nan(format))
        add_conversion(l, t, &node, EDIT_OVERFLOW);
    node = t->op->node;
    node.format = format == l->pool->input ? NULL : format;
    add_conversion(l, t, &node, EDIT_PRECISION);
    node.format = qc_format_find(same(format->name, "bf16") ? "f16" : "bf16");
    if (format->uses & QC_USE_INPUT)
        add_conversion(l, t, &node, EDIT_PRECISION);
}

/* A floor, a ceiling or an offset does nearly the same before a division as after it. */
static void move_step(lister *l, const term *step, const term_list *closed) {
    edit_kind kind = kind_of_step(step, true);
    if (step->op->arity != 2 || step->arguments[1]->varies || step->varies & BY_ELEMENT || !step->varies ||
        (kind != EDIT_LIMIT && kind != EDIT_OFFSET))
        return;
    term *without = substitute(l->pool, l->root, step, step->arguments[0], closed);
    term_list all = {0};
    list_subterms(without, closed, &all);
    for (size_t i = 0; i < all.count; i++) {
        term *t = all.items[i];
        if (t != step->arguments[0] && position_of(l, t) & AT_SCALES)
            add_to_edits(&l->found,
                         (edit){l->root,
                                substitute(l->pool, without, t,
                                           call_term(l->pool, step->op, (term *[]){t, l->pool->hole}), closed),
                                kind, .moves = true});
    }
}

edits list_edits(term_pool *pool, const rule_book *book, term *root, const term_list *closed) {
    lister l = {pool, book, root};
    term_list all = {0};
    list_subterms(root, NULL, &all);
    for (size_t i = 0; i < all.count && !l.amax; i++)
        l.amax = is_reduction(all.items[i]) && all.items[i]->varies & BY_BLOCK ? all.items[i] : NULL;
    all.count = 0;
    list_subterms(root, closed, &all);
    for (size_t i = 0; i < all.count; i++) {
        term *t = all.items[i];
        apply_rules(&l, t);
        if (!t->op || list_has(closed, t))
            continue;
        vary_arguments(&l, t);
        move_step(&l, t, closed);
        if (is_conversion(t) && t->varies)
            vary_conversion(&l, t);
    }
    return l.found;
}

bool suits_goal(const term_pool *pool, const goal *g, const term *root) {
    const qc_format *format = !is_conversion(root)    ? NULL
                              : root->op->node.format ? root->op->node.format
                                                      : pool->input;
    bool same_extent = g->varies & BY_ELEMENT ? root->varies & BY_ELEMENT
                                              : (root->varies & (BY_ELEMENT | BY_BLOCK | BY_ROW)) == g->varies;
    if (g->any_type)
        return (root->varies & BY_ELEMENT) == (g->varies & BY_ELEMENT);
    return same_extent && (same(g->format->name, "f32") || (format && same(format->name, g->format->name)));
}

term *try_edit(term_pool *pool, const goal *g, term *root, const term_list *closed, edit *change,
               const sample_list *wrong, int most, int *error) {
    term *edited = substitute(pool, root, change->from, change->to, closed);
    if (edited == root || !suits_goal(pool, g, edited))
        return NULL;
    if (!(edited->varies & BY_HOLE)) {
        *error = sample_error(pool, g, edited, most);
        return *error == NO_FIT ? NULL : edited;
    }
    if (!(change->constant = fit_constant_to(pool, g, edited, wrong, most, error)))
        return NULL;
    change->to = substitute(pool, change->to, pool->hole, change->constant, NULL);
    return substitute(pool, edited, pool->hole, change->constant, NULL);
}
