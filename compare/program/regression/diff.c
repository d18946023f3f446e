#include "regression/diff.h"

#include <math.h>

#include "accuracy/error.h"
#include "quality/quality.h"
#include "report/describe.h"

typedef struct comparison {
    run_diff found;
    bool same_bits, same_clock; /* whether digests, and timings, should agree */
    double least_change;
    size_t timed, timed_without_noise, failing_in_both;
} comparison;

/* Takes the detail. */
static void add_change(comparison *c, change_kind kind, const json_t *result, char *detail) {
    strings_add(&c->found.cases[kind], get_string(result, "case"));
    strings_take(&c->found.details[kind], detail);
}

static char *outcome_of(const json_t *result) {
    text summary = {0};
    text_printf(&summary, "%s: ", get_string(result, "verdict"));
    summarise_failure(result, &summary);
    return text_release(&summary);
}

static void add_failure(comparison *c, const json_t *new) {
    if (is_known(new))
        add_change(c, NEWLY_KNOWN, new, must_copy(get_string(new, "known")));
    else
        add_change(c, NEW_FAILURE, new, outcome_of(new));
}

static void compare_digests(comparison *c, const json_t *old, const json_t *new) {
    const char *before = get_string(old, "digest");
    const char *after = get_string(new, "digest");
    /* Another device may pass with other bits, and a case that fails anyway has not got worse. */
    if (*before && *after && !same(before, after))
        add_change(c, c->same_bits && verdict_of(new) == PASS ? OUTPUT_CHANGED : OUTPUT_DIFFERS, new,
                   format_string("digest %s, was %s", after, before));
}

/* These figures are deterministic, so any difference is a change. */
static bool compare_sqnr(comparison *c, const json_t *result, const char *what, const json_t *old,
                         const json_t *new) {
    double before = get_sqnr(old);
    double after = get_sqnr(new);
    bool changed = !isnan(before) && !isnan(after) && before != after;
    if (changed)
        add_change(c, after < before ? LESS_ACCURATE : MORE_ACCURATE, result,
                   format_string("%s%sSQNR %g dB, was %g dB", what, *what ? ": " : "", after, before));
    return changed;
}

static void compare_layers(comparison *c, const json_t *result, const char *recipe, const json_t *old,
                           const json_t *new) {
    char *what = format_string("%s, the layer's output", recipe);
    compare_sqnr(c, result, what, json_object_get(old, "layer"), json_object_get(new, "layer"));
    free(what);
}

static void compare_kernel_errors(comparison *c, const json_t *old, const json_t *new) {
    double before = get_number(old, "kernel_error");
    double after = get_number(new, "kernel_error");
    if (c->same_bits && json_object_get(old, "kernel_error") && json_object_get(new, "kernel_error") &&
        before != after)
        add_change(c, after > before ? LESS_ACCURATE : MORE_ACCURATE, new,
                   format_string("the kernel's own error is %g, was %g", after, before));
}

/* These figures vary a little with the machine, so only intervals that have parted are a change. */
static void compare_divergences(comparison *c, const json_t *old, const json_t *new) {
    bool is_worse = estimate_of(new, "kl", LOWER_BOUND) > estimate_of(old, "kl", UPPER_BOUND) ||
                    (json_object_get(old, "kl") && !json_object_get(new, "kl"));
    if (is_worse || estimate_of(new, "kl", UPPER_BOUND) < estimate_of(old, "kl", LOWER_BOUND))
        add_change(
            c, is_worse ? LESS_ACCURATE : MORE_ACCURATE, new,
            format_string("KL %.3g, was %.3g", estimate_of(new, "kl", ESTIMATE), estimate_of(old, "kl", ESTIMATE)));
}

static void compare_accuracy(comparison *c, const json_t *old, const json_t *new) {
    compare_sqnr(c, new, "", old, new);
    compare_kernel_errors(c, old, new);
    compare_divergences(c, old, new);
    if (!isnan(get_sqnr(old)) && isnan(get_sqnr(new)) && verdict_of(new) == PASS)
        add_change(c, VANISHED, new, must_copy("its error is no longer measured"));
    const char *recipe;
    json_t *before;
    json_object_foreach(json_object_get(old, "errors"), recipe, before) {
        const json_t *after = json_object_get(json_object_get(new, "errors"), recipe);
        if (after && !compare_sqnr(c, new, recipe, before, after))
            compare_layers(c, new, recipe, before, after);
        if (!after)
            add_change(c, VANISHED, new, format_string("the recipe %s", recipe));
    }
}

static void compare_timings(comparison *c, const json_t *old, const json_t *new) {
    double before = get_number(old, "seconds");
    double after = get_number(new, "seconds");
    if (before <= 0 || after <= 0)
        return;
    c->timed++;
    bool has_noise = json_object_get(old, "spread") && json_object_get(new, "spread");
    c->timed_without_noise += !has_noise;
    if (!c->same_clock || !has_noise)
        return;
    /* The ceiling is the same code in both runs, so its drift measures the noise between them. */
    double drift = get_number(new, "ceiling_seconds") / get_number(old, "ceiling_seconds");
    double noise =
        get_number(old, "spread") + get_number(new, "spread") + (isnormal(drift) ? fmax(drift, 1 / drift) - 1 : 0);
    if (fmax(after / before, before / after) - 1 > fmax(noise, c->least_change))
        add_change(c, after > before ? SLOWER : FASTER, new,
                   format_string("%.1f us, was %.1f us (%+.1f%%, noise %.1f%%)", after * 1e6, before * 1e6,
                                 100 * (after / before - 1), 100 * noise));
}

/* A kernel that gave wrong numbers and now takes its process down has got worse, whether or not it is excused. */
static void compare_failures(comparison *c, verdict before, const json_t *new) {
    static const int harm[VERDICT_COUNT] = {
        [INCONCLUSIVE] = 1, [WRONG] = 2, [ERROR] = 3, [CRASH] = 4, [TIMEOUT] = 4};
    char *outcome = outcome_of(new);
    add_change(c, harm[verdict_of(new)] >= harm[before] ? WORSE_FAILURE : OTHER_FAILURE, new,
               format_string("%s (was %s)", outcome, qc_verdict_name(before)));
    free(outcome);
}

/* A bound that was too loose never proved anything, so nothing is lost when its pass is withdrawn. */
static void add_withdrawn_pass(comparison *c, const json_t *old, const json_t *new) {
    if (is_known(new))
        add_failure(c, new);
    else
        add_change(c, evidence_of(old) == BY_BOUND ? BOUND_WITHDRAWN : BECAME_INCONCLUSIVE, new,
                   must_copy(get_string(new, "reason")));
}

static void compare_evidence(comparison *c, const json_t *old, const json_t *new) {
    bool had_every_bit = evidence_of(old) == BY_EVERY_BIT || evidence_of(old) == BY_IDENTIFYING;
    if (verdict_of(new) == PASS && had_every_bit && (evidence_of(new) == BY_BOUND || evidence_of(new) == BY_SAMPLE))
        add_change(c, WEAKER_EVIDENCE, new,
                   format_string("%s, was %s", get_string(new, "judged"), get_string(old, "judged")));
}

/* A case that compares code with itself is skipped, but it still runs, so its digest can be compared. */
static bool ran_but_counts_for_nothing(const json_t *old, const json_t *new) {
    return verdict_of(old) == PASS && *get_string(new, "digest");
}

static void compare_case(comparison *c, const json_t *old, const json_t *new) {
    verdict before = verdict_of(old);
    verdict after = verdict_of(new);
    c->found.in_both++;
    c->failing_in_both += is_failure(before) && fails_the_run(new);
    if (is_failure(after) && !is_failure(before) && !(before == INCONCLUSIVE && is_known(new))) {
        add_failure(c, new);
    } else if (needs_attention(before) && needs_attention(after) && before != after) {
        compare_failures(c, before, new);
    } else if (after == INCONCLUSIVE && before == PASS) {
        add_withdrawn_pass(c, old, new);
    } else if (after == INCONCLUSIVE && before == UNSUPPORTED) {
        add_change(c, ADDED, new, outcome_of(new));
    } else if (after == UNSUPPORTED && before != UNSUPPORTED && !ran_but_counts_for_nothing(old, new)) {
        add_change(c, BECAME_UNSUPPORTED, new, must_copy(get_string(new, "reason")));
    } else if (after == PASS && before != PASS) {
        add_change(c, needs_attention(before) ? FIXED : ADDED, new,
                   format_string("was %s", qc_verdict_name(before)));
    } else {
        compare_evidence(c, old, new);
        compare_digests(c, old, new);
        compare_accuracy(c, old, new);
        compare_timings(c, old, new);
    }
}

static bool agree_on(const results *old, const results *new, const char *key) {
    return same(get_string(old->header, key), get_string(new->header, key));
}

static void add_notes(comparison *c, const results *old, const results *new) {
    strings *notes = &c->found.notes;
    if (c->found.incomplete)
        strings_take(notes, format_string("The new run is incomplete: %" PRId64 " cases did not run.",
                                          missing_results(new)));
    if (missing_results(old) > 0)
        strings_take(notes, format_string("The old run is incomplete: %" PRId64 " cases did not run.",
                                          missing_results(old)));
    if (c->timed && !c->same_clock)
        strings_take(notes,
                     format_string(
                         "Timings were not compared: the backends or the devices differ (%s on %s, then %s on %s).",
                         get_string(old->header, "backend"), get_string(old->header, "device"),
                         get_string(new->header, "backend"), get_string(new->header, "device")));
    else if (c->timed_without_noise)
        strings_add(notes, "A sweep's timings were not compared: only bench measures their noise.");
    if (c->failing_in_both)
        strings_take(notes, format_string("Cases that fail in both runs: %zu.", c->failing_in_both));
    size_t open = tally_results(new).of[INCONCLUSIVE];
    if (open)
        strings_take(notes, format_string("Cases that the new run leaves inconclusive: %zu.", open));
}

static void compare_subjects(comparison *c, const results *old, const results *new) {
    if (c->same_bits)
        return;
    c->found.other_backend = !agree_on(old, new, "backend");
    text words = {0};
    text_printf(&words, "The %s changed. The old run tested the ", c->found.other_backend ? "backend" : "device");
    describe_backend(old->header, &words);
    text_add(&words, " The new run tested the ");
    describe_backend(new->header, &words);
    c->found.other_subject = text_release(&words);
}

run_diff diff_runs(const results *old, const results *new, double least_change) {
    comparison c = {.least_change = least_change, .found.incomplete = missing_results(new) > 0};
    bool on_cpu = json_is_true(json_object_get(new->header, "cpu_only"));
    c.same_bits = agree_on(old, new, "backend") && (on_cpu || agree_on(old, new, "device"));
    c.same_clock = c.same_bits && agree_on(old, new, "device") && (!on_cpu || agree_on(old, new, "processor"));
    compare_subjects(&c, old, new);
    json_t *left = results_by_case(old);
    for (size_t i = 0; i < json_array_size(new->lines); i++) {
        const json_t *result = json_array_get(new->lines, i);
        const json_t *before = json_object_get(left, get_string(result, "case"));
        if (before)
            compare_case(&c, before, result);
        else if (is_failure(verdict_of(result)))
            add_failure(&c, result);
        else
            add_change(&c, ADDED, result, must_copy(get_string(result, "verdict")));
        json_object_del(left, get_string(result, "case"));
    }
    const char *id;
    json_t *gone;
    json_object_foreach(left, id, gone) {
        add_change(&c, VANISHED, gone, format_string("was %s", get_string(gone, "verdict")));
    }
    json_decref(left);
    add_notes(&c, old, new);
    return c.found;
}

size_t diff_regressions(const run_diff *diff) {
    size_t count = 0;
    for (change_kind kind = NEW_FAILURE; kind < FIRST_HARMLESS; kind++)
        count += diff->cases[kind].count;
    return count;
}

void diff_free(run_diff *diff) {
    for (change_kind kind = NEW_FAILURE; kind < CHANGE_KINDS; kind++) {
        strings_free(&diff->cases[kind]);
        strings_free(&diff->details[kind]);
    }
    strings_free(&diff->notes);
    free(diff->other_subject);
}
