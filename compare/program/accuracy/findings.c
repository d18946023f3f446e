/* What a reader should take from an accuracy run, in words. */
#include <math.h>

#include "accuracy/summary.h"

static void add_figures(const summary *s, const recipe_summary *r, text *to) {
    text_printf(to, "%s: ", r->name);
    add_decibels(to, r->quality);
    text_add(to, " dB");
    if (s->ranked_by == REAL_ACTIVATIONS) {
        text_add(to, ", and ");
        add_decibels(to, r->worst);
        text_add(to, " dB in its worst layer,");
    }
    text_printf(to, " for %.2f bits an element.", r->bits);
}

static void state_best(const summary *s, int width, strings *to) {
    const recipe_summary *best = best_at_width(s, width);
    if (!best)
        return;
    text words = {0};
    text_printf(&words, "At %d bits the best recipe is ", width);
    add_figures(s, best, &words);
    /* The runner-up is of another kind, not the winner with one key changed. */
    const recipe_summary *next = best_recipe(s, (recipe_filter){width, .unlike = best->name});
    if (next) {
        text_add(&words, " The best of another kind is ");
        add_figures(s, next, &words);
    }
    strings_take(to, text_release(&words));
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
    if (*get_string(s->run->header, "missing_shards"))
        strings_take(&findings, format_string("%s.", get_string(s->run->header, "missing_shards")));
    if (json_array_size(s->quantized)) {
        state_checkpoint(s, &findings);
        state_outliers(s, NULL, &findings);
    }
    if (json_array_size(s->quantized) && s->recipe_count)
        strings_add(&findings, "What follows is about the tensors that are not quantized.");
    for (int width = 1; width <= WIDEST_ELEMENT; width++)
        state_best(s, width, &findings);
    for (int width = 1; width <= WIDEST_ELEMENT; width++)
        if (best_at_width(s, width))
            state_outliers(s, best_at_width(s, width), &findings);
    state_layers(s, &findings);
    state_nonfinite(s, &findings);
    return findings;
}
