/* Each reading of the tensors gets a short search, and those that came furthest a long one. */
#include <quantcheck/traits.h>

#include "identify/formula_search.h"

/* In the pool's operations, of which a core does about 20 million a second. */
#define GLANCE 2000000
#define STUDY 35000000
#define STUDIED_READINGS 2

const char *const stage_names[STAGE_COUNT] = {"out.global_scale", "out.scale", "out.zero_point", "out.q"};

typedef struct progress {
    stage reached;
    int error;
    bool studied;
} progress;

static bool is_further(const progress *a, const progress *b) {
    return (int)a->reached != (int)b->reached ? (int)a->reached > (int)b->reached : a->error < b->error;
}

static void say_how_far(const formula_search *s, qc_error *why) {
    text solved = {0};
    for (stage which = 0; which != s->reached; which++)
        if (s->as.formats[which])
            text_printf(&solved, "%s%s", solved.length ? " and " : ", though one gives ", stage_names[which]);
    set_error(why, "the search found no formula for %s%s", stage_names[s->reached], text_chars(&solved));
    text_free(&solved);
}

/* A reading that pairs the wrong columns, or takes the wrong bits as a sign, shows at once. */
static bool keeps_signs(formula_search *s, qc_error *why) {
    const goal *g = &s->goals[STAGE_ELEMENTS];
    int64_t signs = 0;
    int64_t kept = 0;
    for (size_t i = 0; i < g->sample_count; i++) {
        float code = goal_value(&s->pool, g, g->samples[i]);
        float value = evaluate(&s->pool, s->values.items[0], g->samples[i]);
        bool shows = (code < 0 || code > 0) && (value < 0 || value > 0);
        signs += shows;
        kept += shows && (code < 0) == (value < 0);
    }
    return !qc_encoding_traits_of(g->format->encoding)->is_float || 4 * kept >= 3 * signs || signs < 16 ||
           FAIL(why, "the signs in out.q do not follow those of in.x");
}

static char *search_reading(const tensor_set *set, const reading *as, int64_t effort, progress *made,
                            qc_error *why) {
    formula_search *s = must_allocate(1, sizeof *s);
    char *found = NULL;
    if (open_search(s, set, as, why) && keeps_signs(s, why)) {
        while (s->reached != STAGE_COUNT &&
               (!as->formats[s->reached] || solve_stage(s, s->reached, s->pool.work + effort)))
            s->reached++;
        if (s->reached == STAGE_COUNT) {
            shorten(s);
            found = confirm_formula(s, why);
        } else {
            say_how_far(s, why);
        }
    }
    *made = (progress){s->reached, s->error, effort == STUDY};
    close_search(s);
    free(s);
    return found;
}

static char *search_readings(const tensor_set *set, qc_error *why) {
    reading readings[MAX_READINGS];
    progress made[MAX_READINGS];
    size_t count = list_readings(set, readings, why);
    char *found = NULL;
    for (size_t i = 0; i < count && !found; i++)
        found = search_reading(set, &readings[i], count == 1 ? STUDY : GLANCE, &made[i], why);
    int furthest = 0;
    for (size_t i = 0; i < count && !found; i++)
        furthest = (int)max_i64(furthest, made[i].reached);
    for (int round = 0; round < STUDIED_READINGS && !found; round++) {
        size_t next = count;
        for (size_t i = 0; i < count; i++)
            if (!made[i].studied && (next == count || is_further(&made[i], &made[next])))
                next = i;
        if (next < count && (int)made[next].reached == furthest)
            found = search_reading(set, &readings[next], STUDY, &made[next], round == 0 ? why : &(qc_error){0});
    }
    return found;
}

const given_tensor *find_given(const tensor_set *set, const char *name) {
    for (size_t i = 0; i < set->count; i++)
        if (same(set->items[i].name, name))
            return &set->items[i];
    return NULL;
}

static bool take_tensors(const qc_operand *tensors, size_t count, tensor_set *set, qc_error *why) {
    for (set->count = 0; set->count < count; set->count++) {
        const qc_operand *next = &tensors[set->count];
        if (set->count == MAX_GIVEN || !qc_format_find(next->tensor->type))
            return FAIL(why, "the search has no formulas with a tensor such as '%.100s'", next->name);
        set->items[set->count] = (given_tensor){next->name, qc_format_find(next->tensor->type), *next->tensor};
    }
    return true;
}

char *identify_formula(const qc_operand *tensors, size_t count, qc_error *why) {
    tensor_set set;
    return take_tensors(tensors, count, &set, why) ? search_readings(&set, why) : NULL;
}

bool formula_gives(const char *formula, const qc_operand *tensors, size_t count, qc_error *why) {
    tensor_set set;
    return take_tensors(tensors, count, &set, why) && reference_confirms(&set, formula, why);
}
