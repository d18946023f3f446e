/* The search for one output. It starts from the grammar's forms and keeps the edits that come nearer to a few of
 * the stored values. What fits those is tried on all, and the values that it misses join the few.
 *
 * Candidates wait in one queue for each number of edits, and the queues take turns. With a single queue, the many
 * variants of one false lead would crowd out the rest. */
#include "identify/formula_search.h"

#define QUEUE 24
#define DEPTHS 8
#define LEAST_EXPANDED 3
#define MAX_EXPANDED 512
#define TWINS 3    /* candidates with the same values on every sample */
#define LEARNED 12 /* misses that become samples in one round */
#define ROUNDS 24
#define ERROR_WEIGHT 2
#define SHORTEST_EDIT 4
#define FOLDED 24

typedef struct candidate {
    draft d;
    int error, length;
    uint64_t signature;
} candidate;

typedef struct queue {
    candidate items[QUEUE + 1]; /* the most promising first */
    size_t count;
} queue;

typedef struct descent {
    formula_search *s;
    stage which;
    goal *g;
    sample_list all_samples;
    queue queues[DEPTHS];
    queue *filling;
    candidate expanded[MAX_EXPANDED];
    size_t expanded_count;
    candidate solution; /* its length is 0 until there is one */
} descent;

static bool uses_global(term *root, term *closed) {
    term_list all = {0};
    list_subterms(root, &(term_list){{closed}, 1}, &all);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->varies & BY_DATA && !(all.items[i]->varies & (BY_BLOCK | BY_ELEMENT)))
            return true;
    return false;
}

/* On one tensor a constant can stand for the global scale, in a formula that would hold on no other. */
static bool folds_global_scale(const formula_search *s, const draft *d) {
    term *scale = d->outputs[STAGE_SCALE];
    bool has_global = s->as.formats[STAGE_GLOBAL] || find_given(s->set, "in.global_scale") ||
                      find_given(s->set, "in.global_divisor");
    return has_global && scale &&
           !(uses_global(scale, NULL) &&
             (!d->outputs[STAGE_ELEMENTS] || uses_global(d->outputs[STAGE_ELEMENTS], scale)));
}

int draft_length(formula_search *s, const draft *d) {
    term *outputs[STAGE_COUNT];
    size_t count = 0;
    for (stage which = 0; which != STAGE_COUNT; which++)
        if (d->outputs[which])
            outputs[count++] = d->outputs[which];
    return formula_length(&s->pool, outputs, count) + (folds_global_scale(s, d) ? FOLDED : 0);
}

static int rank_of(const candidate *c) {
    return ERROR_WEIGHT * c->error + c->length;
}

static uint64_t sign(const descent *d, term *t) {
    uint64_t hash = 0;
    for (size_t i = 0; i < d->g->sample_count; i++) {
        float value = evaluate(&d->s->pool, t, d->g->samples[i]);
        hash = (hash ^ hash >> 31 ^ (value == value ? bits_of(value) : F32_NAN)) * UINT64_C(0x9E3779B97F4A7C15);
    }
    return hash;
}

/* How many of the list are as good and no longer. TWINS if it is there itself. */
static int count_twins(const descent *d, const candidate *list, size_t count, const candidate *c) {
    int twins = 0;
    for (size_t i = 0; i < count; i++)
        twins += list[i].d.outputs[d->which] == c->d.outputs[d->which]
                     ? TWINS
                     : list[i].signature == c->signature && list[i].length <= c->length;
    return twins;
}

static void consider(descent *d, const draft *made, int error) {
    candidate c = {*made, error, draft_length(d->s, made)};
    d->s->error = (int)min_i64(d->s->error, INT64_C(64) * error / (int64_t)(d->g->sample_count + 1));
    if (error == 0 && (!d->solution.length || c.length < d->solution.length))
        d->solution = c;
    queue *q = d->filling;
    if (error == 0 || (q->count == QUEUE && rank_of(&c) >= rank_of(&q->items[QUEUE - 1])))
        return;
    c.signature = sign(d, made->outputs[d->which]);
    int twins = count_twins(d, d->expanded, d->expanded_count, &c);
    for (int depth = 0; depth < DEPTHS; depth++)
        twins += count_twins(d, d->queues[depth].items, d->queues[depth].count, &c);
    if (twins >= TWINS)
        return;
    size_t at = q->count;
    for (; at > 0 && rank_of(&q->items[at - 1]) > rank_of(&c); at--)
        q->items[at] = q->items[at - 1];
    q->items[at] = c;
    q->count += q->count < QUEUE;
}

/* The largest error with which a candidate could still count. */
static int error_bound(const descent *d) {
    const queue *q = d->filling;
    int bound = q->count == QUEUE ? rank_of(&q->items[QUEUE - 1]) / ERROR_WEIGHT : NO_FIT - 1;
    return d->solution.length ? (int)min_i64(bound, d->solution.length / 2 / ERROR_WEIGHT) : bound;
}

static void take_seed(void *context, term *seed) {
    descent *d = context;
    term_pool *pool = &d->s->pool;
    draft made = d->s->best;
    made.outputs[d->which] = seed;
    if (d->solution.length && draft_length(d->s, &made) >= d->solution.length)
        return;
    int error = NO_FIT;
    if (seed->varies & BY_HOLE) {
        term *constant = fit_constant_to(pool, d->g, seed, &d->all_samples, error_bound(d), &error);
        if (constant) {
            made.outputs[d->which] = substitute(pool, seed, pool->hole, constant, NULL);
            consider(d, &made, error);
            /* E8M0 rounds, so the constant may have been a power of two beside this one. */
            for (int up = 0; up < 2 && is_call(seed, "e8m0"); up++) {
                uint32_t bits =
                    (bits_of(evaluate(pool, constant, (place){0})) & F32_INF) + ((uint32_t)up << F32_FRACTION_BITS);
                take_seed(d, substitute(pool, seed, pool->hole, number_term(pool, float_of(bits)), NULL));
            }
        }
        /* No constant fits a single sample where a small one was added first. */
        seed = substitute(pool, seed, pool->hole, number_term(pool, qc_format_largest(pool->element)), NULL);
        made.outputs[d->which] = seed;
    }
    if ((error = sample_error(pool, d->g, seed, error_bound(d))) != NO_FIT)
        consider(d, &made, error);
}

/* The edit in every output, if those that were solved stay right. */
static bool edit_throughout(descent *d, draft *made, const edit *change) {
    for (stage earlier = 0; earlier != d->which; earlier++) {
        term *before = made->outputs[earlier];
        goal *g = &d->s->goals[earlier];
        term *after = before ? substitute(&d->s->pool, before, change->from, change->to, NULL) : NULL;
        if (after != before && (!suits_goal(&d->s->pool, g, after) || sample_error(&d->s->pool, g, after, 0) != 0 ||
                                count_misses(&d->s->pool, g, after, 1, 1) != 0))
            return false;
        made->outputs[earlier] = after;
    }
    return true;
}

static void expand(descent *d, const candidate *parent) {
    term_pool *pool = &d->s->pool;
    term *root = parent->d.outputs[d->which];
    term_list solved = {0};
    term_list within_solved = {0};
    for (stage earlier = 0; earlier != d->which; earlier++)
        if (parent->d.outputs[earlier]) {
            solved.items[solved.count++] = parent->d.outputs[earlier];
            list_subterms(parent->d.outputs[earlier], NULL, &within_solved);
        }
    sample_list wrong;
    list_wrong_samples(pool, d->g, root, &wrong);
    edits list = list_edits(pool, &d->s->book, root, NULL);
    for (size_t i = 0; i < list.count; i++)
        for (int everywhere = 0; everywhere <= list_has(&within_solved, list.items[i].from); everywhere++) {
            edit change = list.items[i];
            draft made = parent->d;
            int error;
            int most = (int)min_i64(parent->error - 1, error_bound(d));
            made.outputs[d->which] =
                try_edit(pool, d->g, root, everywhere ? NULL : &solved, &change, &wrong, most, &error);
            if (!made.outputs[d->which])
                continue;
            consider(d, &made, error);
            if (everywhere && edit_throughout(d, &made, &change))
                consider(d, &made, error);
        }
    free(list.items);
}

static void descend(descent *d, int64_t most_work) {
    for (int depth = 0, idle = 0; idle < DEPTHS && d->expanded_count < MAX_EXPANDED; depth = (depth + 1) % DEPTHS) {
        queue *q = &d->queues[depth];
        candidate next = q->items[0];
        if (q->count == 0 || (d->solution.length && rank_of(&next) + SHORTEST_EDIT >= d->solution.length)) {
            idle++;
            continue;
        }
        if (d->s->pool.work > most_work && d->expanded_count >= LEAST_EXPANDED)
            return;
        idle = 0;
        memmove(q->items, q->items + 1, --q->count * sizeof next);
        d->expanded[d->expanded_count++] = next;
        d->filling = &d->queues[min_i64(depth + 1, DEPTHS - 1)];
        expand(d, &next);
    }
}

bool solve_stage(formula_search *s, stage which, int64_t most_work) {
    descent *d = must_allocate(1, sizeof *d);
    d->s = s;
    d->which = which;
    d->g = &s->goals[which];
    bool solved = false;
    for (int round = 0; round < ROUNDS && !solved; round++) {
        candidate last = d->solution;
        memset(d->queues, 0, sizeof d->queues);
        d->expanded_count = 0;
        d->solution = (candidate){0};
        s->error = NO_FIT;
        list_wrong_samples(&s->pool, d->g, NULL, &d->all_samples);
        /* The last round's answer is often one edit away, and a solution lets the longer forms be passed over. */
        if (last.length) {
            last.error = sample_error(&s->pool, d->g, last.d.outputs[which], NO_FIT - 1);
            d->filling = &d->queues[1];
            expand(d, &last);
        }
        d->filling = &d->queues[0];
        sow(s, which, take_seed, d);
        descend(d, most_work);
        if (!d->solution.length)
            break;
        /* Checking costs what the tensor's size dictates, so it is not charged to the search. */
        int64_t before = s->pool.work;
        solved = count_misses(&s->pool, d->g, d->solution.d.outputs[which], 1 << 12, LEARNED) == 0;
        most_work += s->pool.work - before;
    }
    if (solved)
        s->best = d->solution.d;
    free(d);
    return solved;
}
