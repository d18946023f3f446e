/* Replaying every guess, alone and in pairs. */
#include <omp.h>

#include "base/scope.h"
#include "explain/diagnosis.h"

#define PAIRED_GUESSES 2
#define MOST_ALTERNATIVES 3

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
static bool replay_from(const inquiry *q, const observations *seen, guess_search *s, size_t first) {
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

guess_search try_guesses(const inquiry *q, const observations *seen) {
    guess_search s = {0};
    bool has_keys = q->c->recipe.method != QC_METHOD_FORMULA;
    if (has_keys)
        guess_twin_formats(q, &s.list);
    if (has_keys && q->own->guess_keys)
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

/* The first guess that gives every byte is the diagnosis, and one of another class is its rival. */
bool find_one_guess(const guess_search *s, diagnoses *found, strings *notes) {
    const guess *first = NULL;
    strings shown = {0};
    size_t alternatives = 0;
    for (const guess *g = s->list.items; g < s->list.items + s->list.count; g++) {
        if (s->misses[g - s->list.items] != 0)
            continue;
        size_t classes = shown.count;
        strings_intern(&shown, g->class_name);
        if (shown.count > classes)
            add_diagnosis(found, g->class_name, g->words)->is_rival = first != NULL;
        else if (*g->keys && notes && alternatives++ < MOST_ALTERNATIVES)
            strings_take(notes, format_string("they also match %s", g->keys));
        first = first ? first : g;
    }
    strings_free(&shown);
    return first != NULL;
}

/* The guess that leaves the fewest values wrong, but more than `floor`. */
static size_t next_best(const guess_search *s, int64_t floor) {
    size_t best = s->list.count;
    for (size_t i = 0; i < s->list.count; i++)
        if (s->misses[i] > floor && (best == s->list.count || s->misses[i] < s->misses[best]))
            best = i;
    return best;
}

bool find_two_guesses(const inquiry *q, const guess_search *s, diagnoses *found) {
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
        add_diagnosis(found, first->class_name, first->words);
        add_diagnosis(found, second->class_name, second->words);
        return true;
    }
    return false;
}

int64_t count_unexplained(const inquiry *q, const guess_search *s, strings *notes) {
    size_t best = next_best(s, 0);
    bool near = best < s->list.count && s->misses[best] <= q->mismatches / 10;
    if (near)
        strings_take(notes, format_string("but for those that are unexplained, %s", s->list.items[best].words));
    return near ? s->misses[best] : q->mismatches;
}

void end_guesses(guess_search *s) {
    free(s->list.items);
    free(s->misses);
}
