/* Which recipe to use, in plain words, and the evidence for it. */
#include <math.h>

#include "accuracy/report.h"

void add_megabytes(text *to, double megabytes) {
    text_printf(to, megabytes >= 100 ? "%.0f" : "%.3g", megabytes);
}

static void add_choice(const char *purpose, const recipe_summary *r, text *to) {
    text_printf(to, "%s, use %s: ", purpose, r->name);
    add_megabytes(to, r->megabytes);
    text_add(to, " MB at ");
    add_decibels(to, r->quality);
    text_add(to, " dB");
    if (r->native_on && *r->native_on)
        text_printf(to, ", native on %s", r->native_on);
    text_add(to, ".");
}

/* A recipe that a GPU multiplies comes before a better one that none does. */
static const recipe_summary *choose(const summary *s, int width) {
    const recipe_summary *native = best_recipe(s, (recipe_filter){width, .native_only = true});
    return native ? native : best_at_width(s, width);
}

static char *state_choices(const summary *s, const recipe_summary *finest) {
    const recipe_summary *smallest = NULL;
    for (int width = 1; !smallest && width <= WIDEST_ELEMENT; width++)
        smallest = choose(s, width);
    text words = {0};
    add_choice("To lose the least", finest, &words);
    if (smallest && smallest->width < finest->width)
        add_choice(" To save the most", smallest, &words);
    return text_release(&words);
}

static char *state_context(const summary *s, const recipe_summary *finest) {
    text words = {0};
    text_add(&words, "The tensors now take ");
    add_megabytes(&words, s->megabytes);
    text_add(&words, " MB.");
    const recipe_summary *any = best_at_width(s, 0);
    if (any != finest && any->quality > finest->quality && !(any->native_on && *any->native_on))
        text_printf(&words, " %s loses less still, but %s.", any->name,
                    any->native_on ? "no GPU multiplies it natively" : "may need a kernel of its own");
    return text_release(&words);
}

static char *state_evidence(const summary *s, const recipe_summary *finest) {
    if (s->ranked_by == REAL_ACTIVATIONS) {
        size_t layers = count_with(s->measured, "activations");
        return format_string(
            "This rests on real activations: the outputs of %zu layer%s, with weights and activations "
            "both quantized. Each layer was measured alone, so it does not show how errors add up in "
            "the whole model; `quantcheck quality` does.",
            layers, layers == 1 ? "" : "s");
    }
    text words = {0};
    if (json_is_true(json_object_get(s->run->header, "built_in")))
        text_add(&words,
                 "This rests on built-in distributions, not on a model: give your own tensors for advice on them.");
    else
        text_add(&words,
                 "This rests on the weights alone, which is weak evidence: it holds only while activations stay "
                 "wide. Give --activations to rank the recipes by the layers' outputs.");
    if (strstr(finest->keys, " element=int"))
        text_add(&words, " Integers suffer far more than floats from the outliers of real activations.");
    return text_release(&words);
}

strings state_recommendation(const summary *s) {
    strings paragraphs = {0};
    const recipe_summary *finest = choose(s, 0);
    /* What a quantized checkpoint has left wide, it has left so on purpose. */
    if (finest && finest->quality > -INFINITY && json_array_size(s->quantized) == 0) {
        strings_take(&paragraphs, state_choices(s, finest));
        strings_take(&paragraphs, state_evidence(s, finest));
        strings_take(&paragraphs, state_context(s, finest));
    }
    return paragraphs;
}

static int compare_choices(const void *a, const void *b) {
    const recipe_summary *first = a;
    const recipe_summary *second = b;
    if (first->width != second->width)
        return second->width - first->width;
    return first->quality != second->quality ? (first->quality < second->quality ? 1 : -1)
                                             : strcmp(first->name, second->name);
}

static void add_choice_row(const recipe_summary *r, table *t) {
    text cells[3] = {{0}};
    add_megabytes(&cells[0], r->megabytes);
    add_decibels(&cells[1], r->quality);
    add_decibels(&cells[2], r->worst);
    table_text(t, r->name);
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        table_text(t, cells[i].chars);
        text_free(&cells[i]);
    }
    table_text(t, native_in_words(r->native_on));
}

table choices_table(const summary *s) {
    recipe_summary *rows = must_allocate(s->recipe_count, sizeof *rows);
    size_t count = 0;
    for (const recipe_summary *r = s->recipes; r < s->recipes + s->recipe_count; r++)
        if (!isnan(r->quality) && (!r->is_variant || r == best_at_width(s, r->width) || r == choose(s, r->width)))
            rows[count++] = *r;
    qsort(rows, count, sizeof *rows, compare_choices);
    table t = {0};
    table_headings(&t, s->ranked_by == REAL_ACTIVATIONS ? "recipe|#MB|#output dB|#worst layer|native on"
                                                        : "recipe|#MB|#weights dB|#worst tensor|native on");
    for (size_t i = 0; i < count; i++)
        add_choice_row(&rows[i], &t);
    free(rows);
    return t;
}
