/* Every edit, or pair of edits, after which a term gives all of an output. */
#include "explain/editing.h"

#define WRONG_SAMPLES 32
#define OTHER_SAMPLES 32
#define REFITS 6
#define LEADS 8 /* first edits that a second is tried after */
#define WITNESS_REACH 16

/* How many wrong values an explanation needs, so that it cannot be chance. */
#define VALUES_A_CONSTANT 4
#define VALUES_A_PAIR 16

typedef struct lead {
    repair r;
    int error;
} lead;

typedef struct hunt {
    editor *e;
    goal *g;
    const term_list *earlier;
    term_list within_earlier;
    repairs *found;
    lead leads[LEADS + 1];
    size_t lead_count;
} hunt;

static bool row_holds(editor *e, const goal *g, term *t, int64_t row) {
    int64_t count = goal_size(&e->pool, g) / e->pool.shape.rows;
    forget_values(t);
    for (int64_t i = row * count; i < (row + 1) * count; i++)
        if (!meets_at(&e->pool, g, t, i))
            return false;
    return true;
}

int64_t count_output_misses(editor *e, goal *g, term *t, int64_t enough, int learned) {
    int64_t rows = e->pool.shape.rows;
    int64_t misses = count_misses(&e->pool, g, t, enough, e->has_row_sum && enough == 1 ? 0 : learned);
    if (!e->has_row_sum || misses == 0 || goal_size(&e->pool, g) % rows != 0)
        return misses;
    int8_t *offsets = must_allocate((size_t)rows, 1);
    e->pool.sum_offsets = offsets;
    bool holds = true;
    for (int64_t row = 0; row < rows && holds; row++)
        for (int tried = 1; !(holds = row_holds(e, g, t, row)) && tried <= 2 * WITNESS_REACH; tried++)
            offsets[row] = (int8_t)(tried % 2 ? (tried + 1) / 2 : -tried / 2);
    e->pool.sum_offsets = NULL;
    forget_values(t);
    free(offsets);
    return holds ? 0 : misses;
}

static void keep_lead(hunt *h, const repair *r, int error) {
    for (size_t i = 0; i < h->lead_count; i++)
        if (h->leads[i].error == error && h->leads[i].r.steps[0].kind == r->steps[0].kind)
            return;
    size_t at = h->lead_count;
    for (; at > 0 && h->leads[at - 1].error > error; at--)
        h->leads[at] = h->leads[at - 1];
    h->leads[at] = (lead){*r, error};
    h->lead_count += h->lead_count < LEADS;
}

static bool is_beyond_chance(const hunt *h, const repair *r) {
    int64_t needed = r->count > 1 ? VALUES_A_PAIR : 0;
    for (int i = 0; i < r->count; i++)
        needed += r->steps[i].constant ? VALUES_A_CONSTANT : 0;
    return h->e->q->mismatches >= needed;
}

static void keep_repair(hunt *h, const repair *r) {
    for (size_t i = 0; i < h->found->count; i++)
        if (h->found->items[i].after == r->after)
            return;
    if (h->found->count < MAX_REPAIRS && is_beyond_chance(h, r))
        h->found->items[h->found->count++] = *r;
}

/* A constant is fitted again each time that another value proves it wrong. */
static void try_step(hunt *h, const repair *so_far, const edit *change, const term_list *closed,
                     const sample_list *wrong, int before) {
    term_pool *pool = &h->e->pool;
    /* The true sum is not the kernel's, so a right edit may still miss a few samples. */
    int near = h->e->has_row_sum ? before / 4 : 0;
    for (int round = 0; round < REFITS; round++) {
        repair r = *so_far;
        edit *step = &r.steps[r.count++];
        *step = *change;
        int error;
        int most = round > 0 || so_far->count || h->found->count ? near
                   : h->lead_count == LEADS                      ? (int)max_i64(h->leads[LEADS - 1].error, near)
                                                                 : before - 1;
        if (!(r.after = try_edit(pool, h->g, so_far->after, closed, step, wrong, most, &error)))
            return;
        if (error <= near && count_output_misses(h->e, h->g, r.after, 1, 1) == 0) {
            keep_repair(h, &r);
            return;
        }
        if (round == 0 && so_far->count == 0)
            keep_lead(h, &r, error);
        if (error > 0 || !(change->to->varies & BY_HOLE))
            return;
    }
}

static void try_steps(hunt *h, const repair *so_far) {
    term_pool *pool = &h->e->pool;
    sample_list wrong;
    list_wrong_samples(pool, h->g, so_far->after, &wrong);
    int before = sample_error(pool, h->g, so_far->after, NO_FIT - 1);
    edits list = list_edits(pool, &h->e->book, so_far->after, NULL);
    add_fitted_edits(h->e, h->g, so_far->after, &list);
    /* Those with no constant go first, since they are the likelier and the quicker. */
    for (int fitted = 0; fitted < (h->e->spent == EFFORT_GLANCE ? 1 : 2); fitted++)
        for (const edit *change = list.items; change < list.items + list.count && pool->work < h->e->most_work;
             change++) {
            if (fitted != (change->constant || change->to->varies & BY_HOLE))
                continue;
            try_step(h, so_far, change, h->earlier, &wrong, before);
            if (list_has(&h->within_earlier, change->from) && !list_has(h->earlier, change->from))
                try_step(h, so_far, change, NULL, &wrong, before);
        }
    free(list.items);
}

void find_repairs(editor *e, goal *g, term *root, const term_list *earlier, bool deep, repairs *found) {
    hunt h = {e, g, earlier, .found = found};
    for (size_t i = 0; i < earlier->count; i++)
        list_subterms(earlier->items[i], NULL, &h.within_earlier);
    found->count = g->sample_count = 0;
    add_spread_samples(&e->pool, g, OTHER_SAMPLES);
    count_misses(&e->pool, g, root, 1 << 16, WRONG_SAMPLES);
    try_steps(&h, &(repair){.before = root, .after = root});
    for (size_t i = 0; deep && i < h.lead_count && found->count == 0; i++) {
        count_misses(&e->pool, g, h.leads[i].r.after, 1 << 12, WRONG_SAMPLES / 4);
        try_steps(&h, &h.leads[i].r);
    }
}
