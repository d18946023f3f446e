/* What a reader should take from an accuracy run, in words. */
#include <math.h>

#include "accuracy/summary.h"

#define WORST_SHOWN 3

static void state_best(const summary *s, int width, strings *to) {
    const recipe_summary *best = best_at_width(s, width, true);
    if (!best)
        return;
    text words = {0};
    text_printf(&words, "At %d bits the best recipe is %s: ", width, best->name);
    add_decibels(&words, best->sqnr);
    text_printf(&words, " dB for %.2f bits an element.", best->bits);
    /* The runner-up is of another kind, not the winner with one key changed. */
    size_t stem = strcspn(best->name, " ");
    const recipe_summary *next = NULL;
    for (size_t i = 0; i < s->recipe_count; i++) {
        const recipe_summary *r = &s->recipes[i];
        bool related = strcspn(r->name, " ") == stem && strncmp(r->name, best->name, stem) == 0;
        if (r->width == width && !related && (!next || r->sqnr > next->sqnr))
            next = r;
    }
    if (next) {
        text_printf(&words, " The best of another kind is %s: ", next->name);
        add_decibels(&words, next->sqnr);
        text_printf(&words, " dB for %.2f bits.", next->bits);
    }
    strings_take(to, text_release(&words));
}

typedef struct ranked {
    double sqnr;
    size_t index;
} ranked;

static int compare_ranked(const void *a, const void *b) {
    const ranked *first = a;
    const ranked *second = b;
    return first->sqnr != second->sqnr ? (first->sqnr > second->sqnr) - (first->sqnr < second->sqnr)
                                       : (first->index > second->index) - (first->index < second->index);
}

/* With a NULL recipe the results hold their own error, as quantized weights do. */
static void state_worst(const json_t *among, const recipe_summary *recipe, strings *to) {
    ranked *order = must_allocate(json_array_size(among), sizeof *order);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(among); i++) {
        const json_t *result = json_array_get(among, i);
        order[count] = (ranked){get_sqnr(recipe ? errors_of(result, recipe) : result), i};
        count += isnan(order[count].sqnr) ? 0 : 1;
    }
    qsort(order, count, sizeof *order, compare_ranked);
    if (count > 1 || (count == 1 && !recipe)) {
        text words = {0};
        text_printf(&words, "%s%s these suffer most:", recipe ? "Under " : "Against the originals",
                    recipe ? recipe->name : "");
        for (size_t i = 0; i < WORST_SHOWN && i < (count + 1) / 2; i++) {
            text_printf(&words, "%s %s (", i ? "," : "",
                        get_string(json_array_get(among, order[i].index), "tensor"));
            add_decibels(&words, order[i].sqnr);
            text_add(&words, " dB)");
        }
        text_add(&words, ". The median is ");
        add_decibels(&words, order[count / 2].sqnr);
        text_add(&words, " dB.");
        strings_take(to, text_release(&words));
    }
    free(order);
}

static void state_layers(const summary *s, strings *to) {
    const json_t *layer = json_object_get(s->run->header, "layer");
    size_t count = count_with(s->measured, "activations");
    if (count)
        strings_take(to, format_string("The outputs of %zu layer%s were measured with %s, and the accumulator %s.",
                                       count, count == 1 ? "" : "s",
                                       same(get_string(layer, "activations"), "given")
                                           ? "the given activations"
                                           : "synthetic activations (standard normal, without real ones' outliers)",
                                       get_string(layer, "accumulator")));
    else if (layer && json_array_size(s->measured))
        strings_add(
            to, "No layer's output was measured: that needs a matrix, and a recipe that the accumulator takes.");
}

static void state_nonfinite(const summary *s, strings *to) {
    for (size_t i = 0; i < json_array_size(s->measured); i++)
        if (json_object_get(json_array_get(s->measured, i), "nonfinite")) {
            strings_take(
                to, format_string("NaN or Inf values were measured as zeros in %zu of the tensors, first in %s.",
                                  count_with(s->measured, "nonfinite"),
                                  get_string(json_array_get(s->measured, i), "tensor")));
            return;
        }
}

strings state_findings(const summary *s) {
    strings findings = {0};
    if (json_array_size(s->quantized)) {
        state_checkpoint(s, &findings);
        state_worst(s->quantized, NULL, &findings);
    }
    if (json_array_size(s->quantized) && s->recipe_count)
        strings_add(&findings, "What follows is about the tensors that are not quantized.");
    for (int width = 1; width <= WIDEST_ELEMENT; width++)
        state_best(s, width, &findings);
    for (int width = 1; width <= WIDEST_ELEMENT; width++)
        if (best_at_width(s, width, true))
            state_worst(s->layers, best_at_width(s, width, true), &findings);
    state_layers(s, &findings);
    state_nonfinite(s, &findings);
    return findings;
}
