#include "accuracy/summary.h"

#include <math.h>

typedef struct noise_mean {
    double noise, weight;
} noise_mean;

static void add_noise(noise_mean *mean, const json_t *figures, double weight) {
    double sqnr = get_sqnr(figures);
    if (isnan(sqnr))
        return;
    mean->noise += weight * pow(10, -sqnr / 10);
    mean->weight += weight;
}

static double mean_sqnr(const noise_mean *mean) {
    return -10 * log10(mean->noise / mean->weight);
}

const json_t *errors_of(const json_t *result, const recipe_summary *recipe) {
    return json_object_get(json_object_get(result, "errors"), recipe->name);
}

static void gather(const summary *s, recipe_summary *r) {
    noise_mean tensors = {0};
    noise_mean layers = {0};
    noise_mean accumulators = {0};
    for (size_t i = 0; i < json_array_size(s->measured); i++) {
        const json_t *result = json_array_get(s->measured, i);
        const json_t *errors = errors_of(result, r);
        double weight = get_number(result, "elements") / s->elements;
        add_noise(&tensors, errors, weight);
        add_noise(&layers, json_object_get(errors, "layer"), weight);
        add_noise(&accumulators, json_object_get(errors, "accumulator"), weight);
        r->bits += weight * get_number(errors, "bits");
        r->rmse += weight * pow(get_number(errors, "rmse"), 2);
        r->largest = fmax(r->largest, get_number(errors, "max_error"));
        r->bias += weight * get_number(errors, "bias");
        r->clipped += weight * get_number(errors, "clipped");
        r->flushed += weight * get_number(errors, "flushed");
        add_stored_histogram(errors, weight, r->histogram);
    }
    r->rmse = sqrt(r->rmse);
    r->sqnr = mean_sqnr(&tensors);
    r->layer_sqnr = mean_sqnr(&layers);
    r->accumulator_sqnr = mean_sqnr(&accumulators);
    if (r->sqnr == -INFINITY)
        r->rmse = r->largest = r->bias = NAN;
}

summary summarise(const results *run) {
    summary s = {run, .measured = json_array(), .layers = json_array(), .quantized = json_array()};
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        json_t *result = json_array_get(run->lines, i);
        if (json_object_get(result, "family"))
            json_array_append(s.quantized, result);
        if (!json_object_get(result, "errors") || get_number(result, "elements") < 1)
            continue;
        json_array_append(s.measured, result);
        s.elements += get_number(result, "elements");
        if (strchr(get_string(result, "shape"), 'x'))
            json_array_append(s.layers, result);
    }
    if (json_array_size(s.layers) == 0)
        json_array_extend(s.layers, s.measured);

    const json_t *recipes = json_object_get(run->header, "recipes");
    s.recipe_count = s.elements > 0 ? json_array_size(recipes) : 0;
    s.recipes = must_allocate(s.recipe_count, sizeof *s.recipes);
    for (size_t i = 0; i < s.recipe_count; i++) {
        const json_t *entry = json_array_get(recipes, i);
        s.recipes[i] =
            (recipe_summary){get_string(entry, "name"), get_string(entry, "keys"), (int)get_integer(entry, "width"),
                             json_is_true(json_object_get(entry, "variant"))};
        gather(&s, &s.recipes[i]);
    }
    return s;
}

void summary_free(summary *s) {
    free(s->recipes);
    json_decref(s->measured);
    json_decref(s->layers);
    json_decref(s->quantized);
}

const recipe_summary *best_at_width(const summary *s, int width, bool with_variants) {
    const recipe_summary *best = NULL;
    for (size_t i = 0; i < s->recipe_count; i++) {
        const recipe_summary *r = &s->recipes[i];
        /* A variant has to win by more than the last printed digit. */
        if (r->width == width && (with_variants || !r->is_variant) &&
            (!best || r->sqnr > best->sqnr + (r->is_variant ? 0.005 : 0)))
            best = r;
    }
    return best;
}

void add_decibels(text *to, double sqnr) {
    if (isfinite(sqnr))
        text_printf(to, "%.2f", sqnr);
    else
        text_add(to, isnan(sqnr) ? "-" : sqnr > 0 ? "inf" : "-inf");
}

size_t count_with(const json_t *among, const char *key) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(among); i++)
        count += json_object_get(json_array_get(among, i), key) != NULL;
    return count;
}
