/* The order in which evidence counts: reruns, then exact replays, then poison, then fitted replays. */
#include "explain/explain.h"

#include <omp.h>

#include "explain/inquiry.h"
#include "ops/product.h"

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

static void name_cause(json_t *found, const char *class_name, const char *words) {
    if (class_name)
        json_array_append_new(member_array(found, "classes"), json_string(class_name));
    put_string(found, "cause", words);
}

static void add_note(json_t *found, const char *start, const char *words) {
    char *note = format_string("%s%s", start, words);
    json_array_append_new(member_array(found, "notes"), string_value(note));
    free(note);
}

static bool explain_by_reruns(const observations *seen, json_t *found) {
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

/* Replays the guesses from `first` on, and returns whether one gave every byte. */
static bool replay_from(const inquiry *q, const observations *seen, search *s, size_t first) {
    s->misses = must_resize(s->misses, s->list.count + 1, sizeof *s->misses);
    /* Each replay holds a copy of the operands. */
    int64_t bytes = total_bytes(q->got, false) + total_bytes(q->got, true);
    bool shares_threads = bytes > PARALLEL_FROM && 4 * bytes * omp_get_max_threads() < memory_limit();
    int matched = 0;
#pragma omp parallel for schedule(dynamic) reduction(| : matched) if (shares_threads)
    for (size_t i = first; i < s->list.count; i++) {
        s->misses[i] =
            is_ruled_out(&s->list.items[i], seen) ? NO_REPLAY : replay_misses(q, &s->list.items[i], NULL);
        matched |= s->misses[i] == 0;
    }
    return matched;
}

static search try_guesses(const inquiry *q, const observations *seen) {
    search s = {0};
    guess_keys(q, &s.list);
    if (replay_from(q, seen, &s, 0) && q->mismatches >= BEYOND_CHANCE)
        return s;
    size_t spelled = s.list.count;
    guess_storage(q, &s.list);
    guess_quantizer(q, &s.list);
    guess_scale_use(q, &s.list);
    guess_epilogue(q, &s.list);
    replay_from(q, seen, &s, spelled);
    return s;
}

/* Where guesses of several classes give the same bytes, this input cannot tell them apart, and none is the cause.
 */
static bool explain_by_one_guess(const search *s, json_t *found) {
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

static bool explain_by_two_guesses(const inquiry *q, const search *s, json_t *found) {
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

static bool explain_by_fit(const inquiry *q, const char *(*fit)(const inquiry *, text *), json_t *found) {
    text words = {0};
    const char *class_name = fit(q, &words);
    if (class_name)
        name_cause(found, class_name, words.chars);
    text_free(&words);
    return class_name != NULL;
}

static bool explain_by_poison(const inquiry *q, const observations *seen, json_t *found) {
    text words = {0};
    const char *class_name = read_poison(q, seen, &words);
    if (words.length)
        name_cause(found, class_name, words.chars);
    else if (seen->follows_padding)
        name_cause(found, "padding", "the outputs move when only the padding around the inputs does");
    text_free(&words);
    return seen->follows_poison || seen->follows_padding;
}

static void count_unexplained(const inquiry *q, const search *s, json_t *found) {
    size_t best = next_best(s, 0);
    bool near = best < s->list.count && s->misses[best] <= q->mismatches / 10;
    if (near)
        add_note(found, "but for those that are unexplained, ", s->list.items[best].words);
    put_integer(found, "unexplained", near ? s->misses[best] : q->mismatches);
}

static void investigate(const inquiry *q, const observations *seen, json_t *found) {
    if (explain_by_fit(q, fit_padding, found))
        return;
    search s = try_guesses(q, seen);
    if (!explain_by_one_guess(&s, found) && !explain_by_poison(q, seen, found) &&
        !explain_by_fit(q, fit_constant, found) && !explain_by_fit(q, fit_blank_edge, found) &&
        !explain_by_fit(q, fit_gain, found) && !explain_by_two_guesses(q, &s, found) &&
        !explain_by_fit(q, fit_permutation, found))
        count_unexplained(q, &s, found);
    free(s.list.items);
    free(s.misses);
}

void explain_outputs(const test_case *c, const operands *got, leniency how, const observations *seen, bool thorough,
                     json_t *result) {
    json_t *found = json_object();
    json_object_set_new(result, "explanation", found);
    bool settled = explain_by_reruns(seen, found);
    if (!thorough &&
        (total_bytes(got, false) > QUICK_BYTES || (c->op->is_product && count_products(c) > QUICK_PRODUCTS))) {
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
        note_mismatches(&q, member_array(found, "counts"), member_array(found, "where"));
        json_object_set_new(found, "map", map_mismatches(&q));
    } else if (!settled) {
        name_cause(found, NULL,
                   "these bytes are the reference's own, so the backend that they were compared with is at fault");
    }
    inquiry_close(&q);
}
