/* What a reader should take from the check of a quantized checkpoint, in words. */
#include "accuracy/summary.h"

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

static void count_name(json_t *counts, const char *name) {
    if (name)
        count_member(counts, name);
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

void state_checkpoint(const summary *s, strings *to) {
    state_faults(s, to);
    state_reproduction(s, to);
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
