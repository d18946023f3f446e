/* Which recipe is best. */
#include <math.h>

#include "accuracy/summary.h"

#define CLOSE_DB 1.0

/* What a recipe with keys of its own must gain over a plain one. */
#define WORTH_A_KEY_DB 0.05

static bool is_kept(const recipe_summary *r, recipe_filter among) {
    size_t stem = strcspn(r->name, " ");
    bool is_alike = among.unlike && strcspn(among.unlike, " ") == stem && strncmp(r->name, among.unlike, stem) == 0;
    return !isnan(r->quality) && !is_alike && (!among.width || r->width == among.width) &&
           (!among.native_only || (r->native_on && *r->native_on));
}

const recipe_summary *best_recipe(const summary *s, recipe_filter among) {
    const recipe_summary *top = NULL;
    for (const recipe_summary *r = s->recipes; r < s->recipes + s->recipe_count; r++)
        if (is_kept(r, among) && (!top || r->quality > top->quality + (strchr(r->name, ' ') ? WORTH_A_KEY_DB : 0)))
            top = r;
    /* A close mean changes with the text that gave the activations, and one bad layer harms all that follow it. */
    const recipe_summary *best = top;
    for (const recipe_summary *r = s->recipes; s->ranked_by == REAL_ACTIVATIONS && r < s->recipes + s->recipe_count;
         r++)
        if (best && is_kept(r, among) && r->quality > top->quality - CLOSE_DB &&
            r->worst >= top->worst + STANDS_OUT_DB && (best == top || r->quality > best->quality))
            best = r;
    return best;
}

const recipe_summary *best_at_width(const summary *s, int width) {
    return best_recipe(s, (recipe_filter){width});
}
