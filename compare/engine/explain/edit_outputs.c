/* The outputs are explained in their order, each apart. The elements may follow the scales as edited, the scales
 * that were stored, or the right ones, so a fault in each is found whatever the other is. */
#include "explain/editing.h"

/* In the pool's operations, besides a few for each element. */
#define QUICK_WORK 4000000
#define THOROUGH_WORK 20000000
#define WORK_AN_ELEMENT 60

#define BASES 4
#define PLAINER 8

typedef struct walk {
    editor *e;
    diagnoses *found;
    term *current[QC_FORMULA_MAX_OUTPUTS]; /* after the edits so far */
    term *in_root[QC_FORMULA_MAX_OUTPUTS]; /* the same, where only whole outputs were replaced */
    repair made[QC_FORMULA_MAX_OUTPUTS];
} walk;

typedef struct ranking {
    const char *classes[MAX_EDITS];
    int rarity, length;
    int64_t left; /* wrong values of the last output, once that follows the repair */
} ranking;

static bool holds(editor *e, size_t k, term *t) {
    return count_output_misses(e, &e->outputs[k].g, t, 1, 0) == 0;
}

static term *carry(editor *e, const repair *r, term *later, bool throughout) {
    if (!throughout)
        return substitute(&e->pool, later, r->before, r->after, NULL);
    for (int i = 0; i < r->count; i++)
        later = substitute(&e->pool, later, r->steps[i].from, r->steps[i].to, NULL);
    return later;
}

/* How unlikely a repair is beside another that gives the same bytes. */
static int rarity_of(const edited_output *output, const repair *r) {
    int rarity = 0;
    for (const edit *step = r->steps; step < r->steps + r->count; step++) {
        bool of_elements = step->from->varies & BY_ELEMENT;
        /* An earlier rounding puts a product back on the tie that another order would have hit. */
        bool mimics = of_elements && (step->kind == EDIT_PRECISION || !(output->g.varies & BY_ELEMENT));
        rarity += mimics + (step->constant ? FITTED_RARITY : 0) + (step->constant && step->words);
    }
    return rarity + (r->count - 1) * 2 * FITTED_RARITY;
}

/* An edit is no fault if it would change nothing by itself, such as a guard that only another fault sets off. */
static bool is_harmless(walk *w, size_t k, const repair *r, int step) {
    editor *e = w->e;
    term *alone = r->after;
    bool accompanied = r->count > 1 || r->before != e->outputs[k].due;
    if (holds_term(r->before, r->steps[step].from))
        alone =
            r->count > 1 ? substitute(&e->pool, r->before, r->steps[step].from, r->steps[step].to, NULL) : alone;
    else
        alone = substitute(&e->pool, alone, r->steps[1 - step].to, r->steps[1 - step].from, NULL);
    for (size_t earlier = k; earlier-- > 0;) {
        const repair *made = &w->made[earlier];
        alone = substitute(&e->pool, alone, e->outputs[earlier].stored, e->outputs[earlier].due, NULL);
        alone = substitute(&e->pool, alone, w->current[earlier], e->outputs[earlier].due, NULL);
        for (int i = made->count; i-- > 0;)
            if (!holds_term(made->steps[i].from, made->steps[i].to))
                alone = substitute(&e->pool, alone, made->steps[i].to, made->steps[i].from, NULL);
    }
    for (int64_t i = 0; accompanied && i < goal_size(&e->pool, &e->outputs[k].g); i++) {
        place at = goal_place(&e->pool, &e->outputs[k].g, i);
        if (!same_value(evaluate(&e->pool, alone, at), evaluate(&e->pool, e->outputs[k].due, at)))
            return false;
    }
    /* An edit that only another one undid has not been tried. */
    return accompanied && alone != e->outputs[k].due;
}

static ranking rank(walk *w, size_t k, const repair *r) {
    editor *e = w->e;
    edited_output *last = &e->outputs[e->count - 1];
    ranking made = {0};
    /* Rounding every element for the amax alone is rounding the amax, so such an edit must hold throughout. */
    for (int way = 0; k + 1 < e->count && way < (r->steps[0].from->varies & BY_ELEMENT ? 1 : 2); way++) {
        int64_t left =
            count_output_misses(e, &last->g, carry(e, r, w->current[e->count - 1], way == 0), 1 << 12, 0);
        made.left = way == 0 ? left : min_i64(made.left, left);
        if (left == 0)
            break;
    }
    bool stored_only = made.left > 0 && e->q->wrong_count[last->operand] == 0;
    made.left = stored_only ? 0 : made.left;
    made.rarity = rarity_of(&e->outputs[k], r) + (made.left ? 2 * FITTED_RARITY : 0);
    term *outputs[QC_FORMULA_MAX_OUTPUTS];
    memcpy(outputs, w->current, sizeof outputs);
    outputs[k] = r->after;
    /* Another constant is plainer than another operation, and an edit that names its class than one that has it. */
    made.length = formula_length(&e->pool, outputs, k + 1) - (r->steps[0].from->op == r->steps[0].to->op) -
                  (r->steps[0].kind == EDIT_SUBNORMAL ? PLAINER : 0);
    for (int i = 0; i < r->count; i++)
        made.classes[i] = is_harmless(w, k, r, i) ? NULL : class_of_edit(e, &e->outputs[k], r, i, stored_only);
    /* A kernel with a fault of its own need not keep to the recipe's order, so that is no second fault. */
    for (int i = 0; i < r->count && r->count > 1; i++)
        if (!made.classes[i] || same(made.classes[0], made.classes[1]) ||
            (same(made.classes[i], "operation-order") && made.classes[1 - i])) {
            made.classes[0] = made.classes[1 - i];
            made.classes[1] = NULL;
            break;
        }
    return made;
}

static bool is_likelier(const ranking *a, const ranking *b) {
    return a->rarity != b->rarity ? a->rarity < b->rarity
           : a->left != b->left   ? a->left < b->left
                                  : a->length < b->length;
}

static bool agree(const ranking *a, const ranking *b) {
    for (int i = 0; i < MAX_EDITS; i++)
        if (a->classes[i] && !same(a->classes[i], b->classes[0]) && !same(a->classes[i], b->classes[1]))
            return false;
    return true;
}

static diagnosis *add_repair(walk *w, size_t k, const repair *r, const ranking *ranked) {
    text words = {0};
    for (int i = 0; i < r->count; i++) {
        text_add(&words, i ? "; " : "");
        describe_edit(w->e, &w->e->outputs[k], &r->steps[i], &words);
    }
    diagnosis *added = add_diagnosis(w->found, ranked->classes[0], words.chars);
    text_free(&words);
    added->second_class = ranked->classes[1];
    added->rarity = ranked->rarity;
    added->outputs = w->e->outputs[k].whole ? 1U << w->e->outputs[k].operand : 0;
    return added;
}

/* The likeliest repair becomes a diagnosis. One of another class that is as likely becomes its rival. */
static const repair *choose(walk *w, size_t k, const repairs *list) {
    ranking ranks[MAX_REPAIRS] = {0};
    size_t best = 0;
    for (size_t i = 0; i < list->count; i++) {
        ranks[i] = rank(w, k, &list->items[i]);
        if (is_likelier(&ranks[i], &ranks[best]))
            best = i;
    }
    add_repair(w, k, &list->items[best], &ranks[best]);
    for (size_t i = 0; i < list->count; i++)
        if (ranks[i].rarity == ranks[best].rarity && ranks[i].left == ranks[best].left &&
            !(agree(&ranks[i], &ranks[best]) && agree(&ranks[best], &ranks[i]))) {
            add_repair(w, k, &list->items[i], &ranks[i])->is_rival = true;
            break;
        }
    return &list->items[best];
}

static term *with_stored(const walk *w, size_t k, term *t, term_list *earlier) {
    for (size_t i = k; i-- > 0;) {
        const edited_output *output = &w->e->outputs[i];
        t = substitute(&w->e->pool, t, output->due, output->stored, NULL);
        earlier->items[earlier->count++] = output->stored;
        earlier->items[earlier->count++] = output->due;
        earlier->items[earlier->count++] = w->current[i];
    }
    return t;
}

static void explain_output(walk *w, size_t k) {
    editor *e = w->e;
    edited_output *output = &e->outputs[k];
    if (e->q->wrong_count[output->operand] == 0) {
        w->current[k] = holds(e, k, w->current[k]) ? w->current[k] : output->due;
        return;
    }
    term_list earlier = {0};
    term *bases[BASES] = {w->current[k], w->in_root[k], output->due, with_stored(w, k, output->due, &earlier)};
    for (size_t i = 0; i < BASES; i++)
        if (holds(e, k, bases[i])) {
            w->found->consequences |= output->whole ? 1U << output->operand : 0;
            return;
        }
    repairs *list = must_allocate(1, sizeof *list);
    for (int deep = 0; deep < (e->spent == EFFORT_GLANCE ? 1 : 2) && list->count == 0; deep++)
        for (size_t i = 0; i < BASES && list->count == 0; i++) {
            bool is_new =
                i < BASES - 1 ||
                e->q->wrong_count[e->outputs[0].operand] + e->q->wrong_count[e->outputs[k - (k > 0)].operand] > 0;
            for (size_t n = 0; n < i; n++)
                is_new &= bases[n] != bases[i];
            if (is_new)
                find_repairs(e, &output->g, bases[i], &earlier, deep, list);
        }
    const repair *chosen = list->count ? choose(w, k, list) : NULL;
    for (size_t later = k + 1; chosen && later < e->count; later++) {
        w->in_root[later] = carry(e, chosen, w->current[later], false);
        w->current[later] = carry(e, chosen, w->current[later], true);
    }
    if (!chosen && e->spent != EFFORT_GLANCE)
        fall_back_on_elements(e, output, w->current[k], w->found);
    for (size_t i = 0; !chosen && i < BASES && w->found->count > 0; i++)
        w->found->fewer[output->operand] = max_i64(w->found->fewer[output->operand],
                                                   e->q->wrong_count[output->operand] -
                                                       count_misses(&e->pool, &output->g, bases[i], INT64_MAX, 0));
    if (chosen) {
        w->made[k] = *chosen;
        w->current[k] = chosen->after;
        name_term(&e->names, chosen->after, output->g.name);
    }
    free(list);
}

void find_edits(const inquiry *q, effort spent, diagnoses *found) {
    for (int second_direction = 0; second_direction < 2; second_direction++) {
        editor *e = must_allocate(1, sizeof *e);
        e->spent = spent;
        walk w = {e, found};
        bool opened = open_editor(e, q, second_direction);
        for (size_t k = 0; opened && k < e->count; k++)
            w.current[k] = w.in_root[k] = e->outputs[k].due;
        for (size_t k = 0; opened && k < e->count; k++) {
            e->most_work = e->pool.work + (spent == EFFORT_THOROUGH ? THOROUGH_WORK : QUICK_WORK) +
                           WORK_AN_ELEMENT * e->pool.shape.rows * e->pool.shape.cols;
            explain_output(&w, k);
        }
        bool followed = opened && found->consequences & 1U << e->outputs[e->count - 1].operand;
        for (size_t k = 0; followed && spent != EFFORT_GLANCE && k + 1 < e->count; k++)
            if (w.made[k].count == 0 && !(found->consequences & 1U << e->outputs[k].operand))
                fall_back_on_scales(e, &e->outputs[k], found);
        close_editor(e);
        free(e);
    }
}
