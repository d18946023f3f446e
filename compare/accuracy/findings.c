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

static size_t count_with(const json_t *among, const char *key) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(among); i++)
        count += json_object_get(json_array_get(among, i), key) != NULL;
    return count;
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

static void state_faults(const summary *s, strings *to) {
    strings families = {0};
    size_t faulty = 0;
    for (size_t i = 0; i < json_array_size(s->quantized); i++) {
        strings_intern(&families, get_string(json_array_get(s->quantized, i), "family"));
        faulty += is_failure(verdict_of(json_array_get(s->quantized, i)));
    }
    text words = {0};
    text_printf(&words, "Weights that are quantized already: %zu (", json_array_size(s->quantized));
    for (size_t i = 0; i < families.count; i++)
        text_printf(&words, "%s%s", i ? ", " : "", families.items[i]);
    if (faulty)
        text_printf(&words, "). Faults were found in %zu of them.", faulty);
    else
        text_add(&words, "). No scale is NaN, Inf, missing or misshapen.");
    strings_take(to, text_release(&words));
    strings_free(&families);
}

/* The member with the largest count; of equals, the first. */
static const char *most_common(json_t *counts) {
    const char *best = "";
    const char *name;
    json_t *count;
    json_object_foreach(counts, name, count) {
        best = json_integer_value(count) > get_integer(counts, best) ? name : best;
    }
    return best;
}

static void count_name(json_t *counts, const char *name) {
    if (name)
        put_integer(counts, name, get_integer(counts, name) + 1);
}

static void state_reproduction(const summary *s, strings *to) {
    json_t *fitting = json_object();
    json_t *closest = json_object();
    bool zero_signs = false;
    size_t scales_alone = 0;
    for (size_t i = 0; i < json_array_size(s->quantized); i++) {
        const json_t *result = json_array_get(s->quantized, i);
        const json_t *names = json_object_get(result, "reproduced_by");
        for (size_t n = 0; n < json_array_size(names); n++)
            count_name(fitting, json_string_value(json_array_get(names, n)));
        scales_alone +=
            !names && json_object_get(result, "closest") && get_integer(result, "codes_not_nearest") == 0;
        zero_signs |= names && get_integer(result, "differing_zero_signs");
        count_name(closest, names ? NULL : json_string_value(json_object_get(result, "closest")));
    }
    size_t compared = count_with(s->quantized, "closest");
    if (json_object_size(fitting))
        strings_take(to, format_string("The recipe %s reproduces the bytes of %" PRId64 " of the %zu compared%s.",
                                       most_common(fitting), get_integer(fitting, most_common(fitting)), compared,
                                       zero_signs ? ", but for the signs of zeros" : ""));
    if (json_object_size(closest))
        strings_take(to, format_string(
                             "No recipe reproduces %zu of the %zu compared. Most often the closest is %s.",
                             compared - count_with(s->quantized, "reproduced_by"), compared, most_common(closest)));
    if (scales_alone)
        strings_take(
            to, format_string("In %zu of those only the choice of scales differs: under them, every code is the "
                              "nearest.",
                              scales_alone));
    size_t lacking = count_with(s->quantized, "no_original");
    if (lacking)
        strings_take(to, format_string("Weights with no original that fits: %zu.", lacking));
    else if (!compared)
        strings_add(to, "With --original, a sound weight also gets its real error and the recipe that made it.");
    json_decref(fitting);
    json_decref(closest);
}

strings state_findings(const summary *s) {
    strings findings = {0};
    if (json_array_size(s->quantized)) {
        state_faults(s, &findings);
        state_reproduction(s, &findings);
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

void describe_reproduction(const json_t *result, text *to) {
    size_t fitting = json_array_size(json_object_get(result, "reproduced_by"));
    if (!json_object_get(result, "closest")) {
        text_add(to, get_string(result, verdict_of(result) == PASS ? "no_original" : "reason"));
    } else if (fitting) {
        text_printf(to, "reproduced by %s", get_string(result, "closest"));
        if (fitting > 1)
            text_printf(to, " and %zu more", fitting - 1);
        text_add(to, get_integer(result, "differing_zero_signs") ? ", but for the signs of zeros" : "");
    } else {
        text_printf(to, "closest is %s: %.3g%% of scales and %.3g%% of codes differ", get_string(result, "closest"),
                    100 * get_number(result, "differing_scales") / get_number(result, "scales"),
                    100 * get_number(result, "differing_codes") / get_number(result, "elements"));
        text_add(to, get_integer(result, "codes_not_nearest") ? ""
                                                              : "; under its own scales every code is the nearest");
    }
}
