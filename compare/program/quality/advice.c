/* Which recipe to use, by end-to-end figures. */
#include <math.h>

#include "accuracy/report.h"
#include "quality/quality.h"
#include "report/describe.h"

/* Recipes within this factor of the smallest count as equally small. */
#define SAME_SIZE 1.1

bool is_quality_run(const results *run) {
    return same(get_string(run->header, "kind"), "quality");
}

double estimate_of(const json_t *result, const char *figure, estimate_part part) {
    const json_t *value = json_array_get(json_object_get(result, figure), part);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

double megabytes_of(const json_t *result, const char *key) {
    return get_number(result, key) * 1e-6;
}

bool has_narrow_activations(const json_t *result) {
    return same(get_string(result, "quantized"), "both");
}

const json_t *plan_of(const results *run) {
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        if (json_object_get(json_array_get(run->lines, i), "layers"))
            return json_array_get(run->lines, i);
    return NULL;
}

typedef struct contest {
    const results *run;
    bool narrow_activations;
    double most_bytes;
} contest;

static bool competes(const contest *c, const json_t *result) {
    return *get_string(result, "quantized") && has_narrow_activations(result) == c->narrow_activations &&
           same(get_string(result, "recipe"), get_string(result, "made_of")) &&
           !isnan(estimate_of(result, "kl", ESTIMATE)) && get_number(result, "bytes") <= c->most_bytes;
}

static const json_t *closest(const contest *c, const json_t *other_than) {
    const json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(c->run->lines); i++) {
        const json_t *result = json_array_get(c->run->lines, i);
        if (result != other_than && competes(c, result) &&
            (!best || estimate_of(result, "kl", ESTIMATE) < estimate_of(best, "kl", ESTIMATE)))
            best = result;
    }
    return best;
}

static void add_figures(const json_t *result, text *to) {
    add_megabytes(to, megabytes_of(result, "bytes"));
    text_printf(to, " MB, KL %.2g, perplexity %+.1f%%", estimate_of(result, "kl", ESTIMATE),
                100 * (estimate_of(result, "perplexity_ratio", ESTIMATE) - 1));
}

static void add_winner(const contest *c, const char *purpose, text *to) {
    const json_t *best = closest(c, NULL);
    const json_t *next = closest(c, best);
    text_printf(to, "%s, use %s (", purpose, get_string(best, "recipe"));
    add_figures(best, to);
    const char *gpus = c->narrow_activations ? native_gpus(get_string(best, "recipe")) : NULL;
    if (gpus)
        text_printf(to, "; native on %s", *gpus ? gpus : "no GPU");
    text_add(to, ").");
    if (next && estimate_of(next, "kl", LOWER_BOUND) <= estimate_of(best, "kl", UPPER_BOUND))
        text_printf(to, " Its interval overlaps that of %s.", get_string(next, "recipe"));
}

static void state_winners(const results *run, bool narrow_activations, strings *to) {
    contest all = {run, narrow_activations, INFINITY};
    contest small = all;
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        if (competes(&all, json_array_get(run->lines, i)))
            small.most_bytes =
                fmin(small.most_bytes, SAME_SIZE * get_number(json_array_get(run->lines, i), "bytes"));
    if (!closest(&all, NULL))
        return;
    text words = {0};
    text_add(&words,
             narrow_activations ? "With weights and activations quantized" : "With only the weights quantized");
    add_winner(&all, ": to lose the least", &words);
    if (closest(&small, NULL) && closest(&small, NULL) != closest(&all, NULL))
        add_winner(&small, " To save the most", &words);
    strings_take(to, text_release(&words));
}

static void state_plan(const json_t *plan, strings *to) {
    text words = {0};
    text_add(&words, "For a budget of ");
    add_megabytes(&words, megabytes_of(plan, "budget_bytes"));
    text_printf(&words, " MB, quantize the weights to %s and keep %zu of the %zu linear layers wide (",
                get_string(plan, "made_of"), json_array_size(json_object_get(plan, "wide")),
                json_array_size(json_object_get(plan, "layers")));
    add_figures(plan, &words);
    text_add(&words, ").");
    strings_take(to, text_release(&words));
}

strings recommend_by_quality(const results *run) {
    strings paragraphs = {0};
    state_winners(run, true, &paragraphs);
    state_winners(run, false, &paragraphs);
    if (!isnan(estimate_of(plan_of(run), "kl", ESTIMATE)))
        state_plan(plan_of(run), &paragraphs);
    text words = {0};
    text_printf(&words, "This rests on end-to-end figures: the KL divergence of %s from its unquantized self, on ",
                get_string(run->header, "model"));
    add_count(&words, max_i64(get_integer(run->header, "tokens"), 0));
    const char *source = get_string(run->header, "text");
    text_printf(&words, " tokens of %s.",
                *source ? source : "a small built-in text, which may be unlike your model's work");
    strings_take(&paragraphs, text_release(&words));
    return paragraphs;
}
