#include "accuracy/summary.h"

#include <math.h>

#define BITS_IN_A_MEGABYTE 8e6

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

double quality_of(const summary *s, const json_t *result, const recipe_summary *recipe) {
    const json_t *errors = recipe ? errors_of(result, recipe) : result;
    return get_sqnr(recipe && s->ranked_by == REAL_ACTIVATIONS ? json_object_get(errors, "layer") : errors);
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
    r->quality = s->ranked_by == REAL_ACTIVATIONS ? r->layer_sqnr : r->sqnr;
    r->worst = NAN;
    for (size_t i = 0; i < json_array_size(s->layers); i++)
        r->worst = fmin(r->worst, quality_of(s, json_array_get(s->layers, i), r));
    r->megabytes = r->bits * s->elements / BITS_IN_A_MEGABYTE;
    r->native_on = native_gpus(r->name);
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
        const char *bits = strpbrk(get_string(result, "dtype"), "0123456789");
        s.megabytes +=
            get_number(result, "elements") * (bits ? (double)strtol(bits, NULL, 10) : 0) / BITS_IN_A_MEGABYTE;
        if (same(get_string(result, "activations"), "given"))
            s.ranked_by = REAL_ACTIVATIONS;
        if (strchr(get_string(result, "shape"), 'x'))
            json_array_append(s.layers, result);
    }
    for (size_t i = json_array_size(s.layers); s.ranked_by == REAL_ACTIVATIONS && i-- > 0;)
        if (!json_object_get(json_array_get(s.layers, i), "activations"))
            json_array_remove(s.layers, i);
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
