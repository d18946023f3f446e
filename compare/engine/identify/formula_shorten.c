/* A formula that was built by edits may carry steps that a later edit made needless, or say one thing twice. */
#include "identify/formula_search.h"

static bool holds(formula_search *s, const draft *d, bool everywhere) {
    for (stage which = 0; which != STAGE_COUNT; which++) {
        term *t = d->outputs[which];
        goal *g = &s->goals[which];
        if (t != s->best.outputs[which] &&
            (everywhere ? count_misses(&s->pool, g, t, 1, 1) != 0
                        : !suits_goal(&s->pool, g, t) || sample_error(&s->pool, g, t, 0) != 0))
            return false;
    }
    return true;
}

static draft replaced(formula_search *s, const term *from, term *to) {
    draft d = s->best;
    for (stage which = 0; which != STAGE_COUNT; which++)
        if (d.outputs[which])
            d.outputs[which] = substitute(&s->pool, d.outputs[which], from, to, NULL);
    return d;
}

static bool take_if_shorter(formula_search *s, const term *from, term *to) {
    draft d = replaced(s, from, to);
    if (draft_length(s, &d) >= draft_length(s, &s->best) || !holds(s, &d, false) || !holds(s, &d, true))
        return false;
    s->best = d;
    return true;
}

static bool shorten_by_edit(formula_search *s, stage which) {
    term *root = s->best.outputs[which];
    sample_list all;
    list_wrong_samples(&s->pool, &s->goals[which], NULL, &all);
    edits list = list_edits(&s->pool, &s->book, root, NULL);
    bool shortened = false;
    for (edit *change = list.items; change < list.items + list.count && !shortened; change++) {
        draft d = replaced(s, change->from, change->to);
        int error;
        shortened = draft_length(s, &d) < draft_length(s, &s->best) &&
                    try_edit(&s->pool, &s->goals[which], root, NULL, change, &all, 0, &error) &&
                    take_if_shorter(s, change->from, change->to);
    }
    free(list.items);
    return shortened;
}

static bool shorten_by_merging(formula_search *s) {
    term_list all = {0};
    for (stage which = 0; which != STAGE_COUNT; which++)
        if (s->best.outputs[which])
            list_subterms(s->best.outputs[which], NULL, &all);
    for (size_t i = 0; i < all.count; i++)
        for (size_t n = 0; n < all.count; n++) {
            term *from = all.items[i];
            term *to = all.items[n];
            bool is_value =
                from->op && from->op->kind != QC_KIND_COMPARISON && (!to->op || to->op->kind != QC_KIND_COMPARISON);
            if (is_value && from->varies && from->varies == to->varies && take_if_shorter(s, from, to))
                return true;
        }
    return false;
}

void shorten(formula_search *s) {
    for (bool shortened = true; shortened;) {
        shortened = shorten_by_merging(s);
        for (stage which = 0; which != STAGE_COUNT && !shortened; which++)
            shortened = s->best.outputs[which] && shorten_by_edit(s, which);
    }
    /* An output's type is that of its outermost conversion. */
    for (stage which = 0; which != STAGE_COUNT; which++) {
        term *t = s->best.outputs[which];
        if (t && is_conversion(t) && same(s->goals[which].format->name, "f32"))
            s->best = replaced(s, t, build_term(&s->pool, "f32(A)", t, NULL));
    }
}
