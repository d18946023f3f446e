/* The order in which evidence counts: reruns, then exact replays, then poison, then fitted replays. */
#include "explain/explain.h"

#include "explain/diagnosis.h"

/* Within a sweep, larger failures are left to the command `explain`. */
#define QUICK_BYTES (INT64_C(4) << 20)
#define QUICK_PRODUCTS 3e8

static void name_cause(qc_explanation *found, const char *class_name, const char *words) {
    if (class_name)
        strings_add(&found->classes, class_name);
    replace_string(&found->cause, must_copy(words));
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

static bool mends_all(const inquiry *q, const diagnoses *edited) {
    unsigned mended = edited->consequences;
    for (size_t i = 0; i < edited->count; i++)
        mended |= edited->items[i].outputs;
    for (size_t n = 0; n < q->want.count; n++)
        if (q->wrong_count[n] && !(mended & 1U << n))
            return false;
    return edited->count > 0;
}

/* One edit with no fitted constant, which is as good as a guess. */
static bool is_plain(const inquiry *q, const diagnoses *edited) {
    return mends_all(q, edited) && edited->items[0].rarity < FITTED_RARITY &&
           (edited->count == 1 || (edited->count == 2 && edited->items[1].is_rival));
}

/* On a few values, a guess may match by chance where an edit of another class is the cause. */
static void add_rival_edit(const diagnoses *edited, diagnoses *causes, strings *notes) {
    const diagnosis *edit = &edited->items[0];
    for (size_t i = 0; i < causes->count; i++)
        if (!edit->class_name || same(causes->items[i].class_name, edit->class_name) ||
            (edited->count > 1 && same(causes->items[i].class_name, edited->items[1].class_name)))
            return;
    if (edit->rarity == 0)
        add_diagnosis(causes, edit->class_name, edit->words)->is_rival = true;
    else
        strings_take(notes, format_string("perhaps instead: %s", edit->words));
}

static bool find_by_fits(const inquiry *q, diagnoses *causes) {
    return find_by_fit(q, fit_constant, causes) || find_by_fit(q, fit_gain, causes) ||
           find_by_fit(q, fit_unwritten, causes);
}

static void explain_the_rest(const inquiry *q, const observations *seen, const guess_search *s,
                             const diagnoses *edited, diagnoses *causes, qc_explanation *found) {
    if (find_by_fits(q, causes) || find_two_guesses(q, s, causes) || find_by_fit(q, q->own->fit, causes))
        return;
    int64_t left = find_apart(q, seen, edited, causes);
    if (causes->count == 0) {
        found->unexplained = count_unexplained(q, s, &found->notes);
    } else if (left > 0) {
        found->unexplained = left;
        strings_take(&found->notes,
                     format_string("that leaves %" PRId64 " wrong values of other outputs unexplained", left));
    }
    if (edited->consequences && (causes->count == 0 || left > 0))
        strings_add(&found->where, "the elements are right for the scales that were stored");
}

static void investigate(const inquiry *q, const observations *seen, bool thorough, qc_explanation *found) {
    diagnoses *causes = must_allocate(2, sizeof *causes);
    diagnoses *edited = causes + 1;
    if (!find_by_fit(q, fit_padding, causes)) {
        guess_search s = try_guesses(q, seen);
        bool guessed = find_one_guess(&s, causes, &found->notes);
        if (!seen->follows_poison && !seen->follows_padding && !(guessed && q->mismatches >= BEYOND_CHANCE))
            find_edits(q, guessed ? EFFORT_GLANCE : thorough ? EFFORT_THOROUGH : EFFORT_QUICK, edited);
        if (guessed && is_plain(q, edited))
            add_rival_edit(edited, causes, &found->notes);
        else if (is_plain(q, edited))
            *causes = *edited;
        else if (!guessed && !explain_by_poison(q, seen, found))
            explain_the_rest(q, seen, &s, edited, causes, found);
        end_guesses(&s);
    }
    if (causes->count)
        state_diagnoses(causes, found);
    free(causes);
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
            investigate(&q, seen, thorough, found);
        locate_mismatches(&q, found);
    } else if (!settled) {
        name_cause(found, NULL,
                   "these bytes are the reference's own, so the backend that they were compared with is at fault");
    }
    inquiry_close(&q);
}
