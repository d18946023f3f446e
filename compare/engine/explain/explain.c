/* The order in which evidence counts: reruns, then exact replays, then poison, then fitted replays. */
#include "explain/explain.h"

#include <omp.h>

#include "base/scope.h"
#include "explain/inquiry.h"

/* Within a sweep, larger failures are left to the command `explain`. */
#define QUICK_BYTES (INT64_C(4) << 20)
#define QUICK_PRODUCTS 3e8
#define BEYOND_CHANCE 2000 /* a key that mends this many values needs no rival tried */
#define PAIRED_GUESSES 2
#define MOST_ALTERNATIVES 3

typedef struct search {
    guesses list;
    int64_t *misses;
} search;

static void name_cause(qc_explanation *found, const char *class_name, const char *words) {
    if (class_name)
        strings_add(&found->classes, class_name);
    replace_string(&found->cause, must_copy(words));
}

static void add_note(qc_explanation *found, const char *start, const char *words) {
    strings_take(&found->notes, format_string("%s%s", start, words));
}

static bool explain_by_reruns(const observations *seen, qc_explanation *found) {
    if (seen->passes_when_dense)
        name_cause(found, "index-overflow",
                   "offsets pass 2^31 bytes, and the same rows are right when they lie side by side");
    else if (seen->damaged)
        name_cause(found, "out-of-bounds", "memory outside the outputs was written");
    else if (seen->unsteady)
        name_cause(found, "race", "runs on the same bytes give different outputs");
    return seen->passes_when_dense || seen->damaged || seen->unsteady;
}

/* Outputs that follow the poison come from the wrong memory, which rules out any guess about arithmetic. */
static bool is_ruled_out(const guess *g, const observations *seen) {
    return (seen->follows_poison || seen->follows_padding) && !same(g->class_name, "layout") &&
           !same(g->class_name, "ragged");
}

typedef struct replays {
    const inquiry *q;
    const observations *seen;
    const guess *guesses;
    int64_t *misses;
} replays;

static void replay_one(size_t i, void *context) {
    const replays *of = context;
    of->misses[i] =
        is_ruled_out(&of->guesses[i], of->seen) ? NO_REPLAY : replay_misses(of->q, &of->guesses[i], NULL);
}

/* Replays the guesses from `first` on, and returns whether one gave every byte. */
static bool replay_from(const inquiry *q, const observations *seen, search *s, size_t first) {
    if (first == s->list.count)
        return false;
    s->misses = must_resize(s->misses, s->list.count, sizeof *s->misses);
    /* Each replay holds a copy of the operands. */
    int64_t bytes = total_bytes(q->got, false) + total_bytes(q->got, true);
    bool shares_threads = bytes > PARALLEL_FROM && 4 * bytes * omp_get_max_threads() < memory_limit();
    parallel_each(s->list.count - first, shares_threads, replay_one,
                  &(replays){q, seen, s->list.items + first, s->misses + first});
    bool matched = false;
    for (size_t i = first; i < s->list.count; i++)
        matched |= s->misses[i] == 0;
    return matched;
}

static search try_guesses(const inquiry *q, const observations *seen) {
    search s = {0};
    guess_twin_formats(q, &s.list);
    if (q->own->guess_keys)
        q->own->guess_keys(q, &s.list);
    if (replay_from(q, seen, &s, 0) && q->mismatches >= BEYOND_CHANCE)
        return s;
    size_t spelled = s.list.count;
    guess_storage(q, &s.list);
    guess_scale_use(q, &s.list);
    if (q->own->guess_faults)
        q->own->guess_faults(q, &s.list);
    replay_from(q, seen, &s, spelled);
    return s;
}

/* Where guesses of several classes give the same bytes, this input cannot tell them apart, and none is the cause.
 */
static bool explain_by_one_guess(const search *s, qc_explanation *found) {
    const guess *first = NULL;
    bool several = false;
    for (size_t i = 0; i < s->list.count; i++)
        if (s->misses[i] == 0) {
            first = first ? first : &s->list.items[i];
            several |= !same(first->class_name, s->list.items[i].class_name) && !s->list.items[i].mimics;
        }
    if (!first)
        return false;
    name_cause(found, several ? NULL : first->class_name,
               several ? "several causes give these bytes, and this input cannot tell them apart" : first->words);
    strings shown = {0};
    for (size_t i = 0; i < s->list.count; i++) {
        const guess *g = &s->list.items[i];
        size_t before = shown.count;
        if (s->misses[i] == 0 && g->mimics && !several && !same(g->class_name, first->class_name))
            add_note(found, "they would also come if ", g->words);
        if (s->misses[i] != 0 || (!several && (g == first || !*g->keys || before == MOST_ALTERNATIVES)))
            continue;
        strings_intern(&shown, several ? g->class_name : g->keys);
        char *start = several ? format_string("perhaps %s: ", g->class_name) : must_copy("they also match ");
        if (shown.count > before)
            add_note(found, start, several ? g->words : g->keys);
        free(start);
    }
    strings_free(&shown);
    return true;
}

/* The guess that leaves the fewest values wrong, but more than `floor`. */
static size_t next_best(const search *s, int64_t floor) {
    size_t best = s->list.count;
    for (size_t i = 0; i < s->list.count; i++)
        if (s->misses[i] > floor && (best == s->list.count || s->misses[i] < s->misses[best]))
            best = i;
    return best;
}

static bool explain_by_two_guesses(const inquiry *q, const search *s, qc_explanation *found) {
    int64_t floor = 0;
    for (int round = 0; round < PAIRED_GUESSES; round++) {
        size_t best = next_best(s, floor);
        if (best == s->list.count || s->misses[best] >= q->mismatches)
            return false;
        floor = s->misses[best];
        const guess *first = &s->list.items[best];
        const guess *second = NULL;
        bool several = false;
        for (size_t i = 0; i < s->list.count && !several; i++)
            if (i != best && replay_misses(q, first, &s->list.items[i]) == 0) {
                second = second ? second : &s->list.items[i];
                several = !same(second->class_name, s->list.items[i].class_name);
            }
        if (!second || several)
            continue;
        char *words = format_string("two changes give these bytes together: %s; %s", first->words, second->words);
        name_cause(found, first->class_name, words);
        if (!same(first->class_name, second->class_name))
            name_cause(found, second->class_name, words);
        free(words);
        return true;
    }
    return false;
}

static bool explain_by_fit(const inquiry *q, const char *(*fit)(const inquiry *, text *), qc_explanation *found) {
    text words = {0};
    const char *class_name = fit(q, &words);
    if (class_name)
        name_cause(found, class_name, words.chars);
    text_free(&words);
    return class_name != NULL;
}

static bool explain_by_poison(const inquiry *q, const observations *seen, qc_explanation *found) {
    text words = {0};
    const char *class_name = read_poison(q, seen, &words);
    if (words.length)
        name_cause(found, class_name, words.chars);
    else if (seen->follows_padding)
        name_cause(found, "padding", "the outputs move when only the padding around the inputs does");
    text_free(&words);
    return seen->follows_poison || seen->follows_padding;
}

static void count_unexplained(const inquiry *q, const search *s, qc_explanation *found) {
    size_t best = next_best(s, 0);
    bool near = best < s->list.count && s->misses[best] <= q->mismatches / 10;
    if (near)
        add_note(found, "but for those that are unexplained, ", s->list.items[best].words);
    found->unexplained = near ? s->misses[best] : q->mismatches;
}

static void investigate(const inquiry *q, const observations *seen, qc_explanation *found) {
    if (explain_by_fit(q, fit_padding, found))
        return;
    search s = q->c->recipe.formula ? (search){0} : try_guesses(q, seen);
    if (!explain_by_one_guess(&s, found) && !explain_by_poison(q, seen, found) &&
        !explain_by_fit(q, fit_constant, found) && !explain_by_fit(q, fit_blank_edge, found) &&
        !explain_by_fit(q, fit_gain, found) && !explain_by_two_guesses(q, &s, found) &&
        !explain_by_fit(q, fit_permutation, found))
        count_unexplained(q, &s, found);
    free(s.list.items);
    free(s.misses);
}

void explain_outputs(const test_case *c, const operands *got, leniency how, const observations *seen, bool thorough,
                     qc_result *result) {
    qc_explanation *found = result->explanation = must_allocate(1, sizeof *found);
    found->unexplained = -1;
    bool settled = explain_by_reruns(seen, found);
    if (!thorough && (total_bytes(got, false) > QUICK_BYTES || case_products(c) > QUICK_PRODUCTS)) {
        if (!settled)
            name_cause(found, NULL, "not examined, as the case is large; `quantcheck explain` takes its file");
        return;
    }
    inquiry q;
    if (!inquiry_open(&q, c, got, how)) {
        if (!settled)
            name_cause(found, NULL, "not examined: there is too little memory to replay the case");
    } else if (q.mismatches > 0) {
        if (!settled)
            investigate(&q, seen, found);
        locate_mismatches(&q, found);
    } else if (!settled) {
        name_cause(found, NULL,
                   "these bytes are the reference's own, so the backend that they were compared with is at fault");
    }
    inquiry_close(&q);
}
