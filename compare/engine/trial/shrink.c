#include "trial/shrink.h"

#include "inputs/pattern.h"

#define MOST_TRIES 120

typedef struct shrinker {
    failure_test still_fails;
    void *context;
    test_case c;
    int tries;
} shrinker;

static bool finish_with_size(test_case *c, int axis, int64_t size) {
    c->shape.dims[axis] = size;
    return case_finish(c, &(qc_error){0});
}

/* Keeps the new size if the case still fails in the same way. */
static bool try_size(shrinker *s, int axis, int64_t size) {
    test_case c = s->c;
    if (s->tries >= MOST_TRIES || !finish_with_size(&c, axis, size))
        return false;
    s->tries++;
    bool fails = s->still_fails(&c, s->context);
    if (fails)
        s->c = c;
    return fails;
}

static int64_t case_bytes(const test_case *c) {
    operands set;
    return describe_operands(c, &set, &(qc_error){0}) ? total_bytes(&set, false) + total_bytes(&set, true) : 0;
}

/* Other keys may take the place of an extent, as a list of each group's size does. */
static bool is_overridden(const test_case *c, int axis) {
    test_case larger = *c;
    return case_bytes(c) > 0 && finish_with_size(&larger, axis, 2 * c->shape.dims[axis] + 1024) &&
           case_bytes(&larger) == case_bytes(c);
}

/* Faults live at tiles' edges, so it tries each power of two and the size after it, and then bisects. */
static bool shrink_axis(shrinker *s, int axis) {
    const int64_t *size = &s->c.shape.dims[axis];
    int64_t before = *size;
    int64_t passing = 0;
    for (int64_t next = 1; next < *size && !try_size(s, axis, next);
         next = next > 1 && next % 2 ? 2 * next - 2 : next + 1)
        passing = next;
    while (*size - passing > 1) {
        int64_t middle = passing + (*size - passing) / 2;
        passing = try_size(s, axis, middle) ? passing : middle;
    }
    return *size < before;
}

char *shrink_case(const char *id, failure_test still_fails, void *context) {
    shrinker s = {still_fails, context};
    if (!case_from_id(id, &s.c, &(qc_error){0}) || same(s.c.pattern, "file") ||
        pattern_find(s.c.pattern)->chunk_count)
        return NULL;
    bool shrunk = false;
    for (bool moved = true; moved; shrunk |= moved) {
        moved = false;
        for (int axis = 0; axis < s.c.shape.rank; axis++)
            if (!is_overridden(&s.c, axis))
                moved |= shrink_axis(&s, axis);
    }
    return shrunk ? case_id(&s.c) : NULL;
}
