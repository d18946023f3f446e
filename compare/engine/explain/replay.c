/* Running the case again under a guess. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "explain/inquiry.h"
#include "judge/judge.h"

#define SCREENED_OUTPUTS 6

guess *add_guess(guesses *list, const char *class_name, const char *format, ...) {
    list->items = must_resize(list->items, list->count + 1, sizeof *list->items);
    guess *added = &list->items[list->count++];
    *added = (guess){class_name};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(added->words, sizeof added->words, format, arguments);
    va_end(arguments);
    return added;
}

static bool set_keys(test_case *c, const char *keys) {
    strings pairs = *keys ? split(keys, ',') : (strings){0};
    bool set = true;
    for (size_t i = 0; set && i < pairs.count; i++) {
        char *value = strchr(pairs.items[i], '=');
        *value++ = '\0';
        set = case_set(c, pairs.items[i], value, &(qc_error){0});
    }
    strings_free(&pairs);
    return set;
}

/* The guessed case reads the same bytes, perhaps as another type. Outputs start as the reference's. */
static bool copy_operands(replay *r) {
    const operands *from = &r->about->want;
    qc_error error;
    if (!describe_operands(&r->c, &r->set, &error) || r->set.count != from->count ||
        !check_operands(&r->c, &r->set, &error))
        return false;
    for (size_t i = 0; i < from->count; i++)
        if (operand_bytes(&r->set.items[i]) != operand_bytes(&from->items[i]))
            return false;
    if (!allocate_operands(&r->set, false, &error) || !allocate_operands(&r->set, true, &error))
        return false;
    for (size_t i = 0; i < from->count; i++)
        parallel_copy(r->set.items[i].tensor.data, from->items[i].tensor.data, operand_bytes(&from->items[i]));
    return true;
}

operand compute_unrounded(const replay *r, test_case variant) {
    variant.out = "f32";
    operands set;
    qc_error error;
    if (!describe_operands(&variant, &set, &error))
        return (operand){0};
    for (size_t i = 0; i < set.count; i++)
        if (!set.items[i].is_output)
            set.items[i].tensor.data = find_operand(&r->set, set.items[i].name)->tensor.data;
    if (!allocate_operands(&set, true, &error) || !compute_reference(&variant, &set))
        free_operands(&set, true);
    return *main_output(&set);
}

/* A whole GEMM is slow, so a guess must first get one of a few wrong outputs right. */
static bool passes_screen(const replay *r) {
    const inquiry *q = r->about;
    const slicer *parts = r->c.op->slicer;
    const operand *d = main_output(&r->set);
    size_t n = (size_t)(d - r->set.items);
    if (!parts || !parts->compute_element || d->role != ROLE_VALUES || q->wrong_count[n] == 0)
        return true;
    qc_call call = bind_call(&r->c, &r->set);
    int64_t step = ceil_div(q->wrong_count[n], SCREENED_OUTPUTS);
    int hits = 0;
    int tries = 0;
    for (int64_t i = 0, seen = 0; i < element_count(d); i++) {
        if (!q->wrong[n][i] || seen++ % step)
            continue;
        if (!parts->compute_element(&call, i / d->tensor.cols, i % d->tensor.cols))
            return false;
        const operand *got = &q->got->items[n];
        tries++;
        hits += code_of(d, i) == code_of(got, i) || (isnan(value_of(d, i)) && isnan(value_of(got, i)));
    }
    return hits + 1 >= tries && hits > 0;
}

static int64_t bounded_misses(const replay *r) {
    operands judged = r->set;
    for (size_t i = 0; i < judged.count; i++)
        if (judged.items[i].is_output)
            judged.items[i] = r->about->got->items[i];
    int64_t outside = 0;
    return r->c.op->bound->count_outside(&r->c, &judged, &outside, &(qc_error){0}) ? outside : NO_REPLAY;
}

static int64_t play(replay *r, const guess *const *steps, size_t count) {
    const inquiry *q = r->about;
    const guess *computing = NULL;
    bool stale = false;
    bool edits_outputs = false;
    for (size_t i = 0; i < count; i++) {
        if ((steps[i]->before && !steps[i]->before(r, steps[i])) || (computing && steps[i]->compute))
            return NO_REPLAY;
        stale |= steps[i]->before || *steps[i]->keys;
        edits_outputs |= steps[i]->after != NULL;
        computing = steps[i]->compute ? steps[i] : computing;
    }
    if (q->bounded && !computing)
        return edits_outputs ? NO_REPLAY : bounded_misses(r);
    if (stale && ((!computing && !edits_outputs && !passes_screen(r)) || !compute_reference(&r->c, &r->set)))
        return NO_REPLAY;
    if (computing && !computing->compute(r, computing))
        return NO_REPLAY;
    for (size_t i = 0; i < count; i++)
        if (steps[i]->after && !steps[i]->after(r, steps[i]))
            return NO_REPLAY;
    /* With the case and the inputs as they were given, so that no guess can excuse an element. */
    operands judged = r->set;
    for (size_t i = 0; i < judged.count; i++)
        if (!judged.items[i].is_output)
            judged.items[i] = q->got->items[i];
    return count_mismatches(q->c, &judged, q->got, q->how, NULL);
}

int64_t replay_misses(const inquiry *q, const guess *first, const guess *second) {
    replay r = {q, *q->c};
    bool ready = set_keys(&r.c, first->keys) && (!second || set_keys(&r.c, second->keys)) && copy_operands(&r);
    int64_t misses = ready ? play(&r, (const guess *const[]){first, second}, second ? 2 : 1) : NO_REPLAY;
    free_operands(&r.set, false);
    free_operands(&r.set, true);
    return misses;
}
