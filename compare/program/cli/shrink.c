#include "cli/shrink.h"

#include "cases/case.h"
#include "inputs/pattern.h"

#define MOST_TRIES 120
#define MOST_RESTARTS 12 /* a new worker can take seconds */

typedef struct shrinker {
    supervisor *boss;
    test_case c;
    verdict sought, last;
    int tries, restarts;
} shrinker;

static void take_message(json_t *message, void *context) {
    ((shrinker *)context)->last = verdict_of(message);
}

/* Keeps the new size if the case still fails in the same way. */
static bool try_size(shrinker *s, int axis, int64_t size) {
    test_case c = s->c;
    c.shape.dims[axis] = size;
    qc_error error;
    if (s->tries >= MOST_TRIES || s->restarts >= MOST_RESTARTS || was_interrupted() || !case_finish(&c, &error))
        return false;
    char *id = case_id(&c);
    json_t *request = json_pack("{sss[s]si}", "job", "run", "cases", id, "verdict_only", 1);
    s->last = PASS;
    verdict outcome = supervisor_request(s->boss, request, take_message, s, &error);
    outcome = outcome == PASS ? s->last : outcome;
    json_decref(request);
    free(id);
    s->tries++;
    s->restarts += outcome == TIMEOUT ? MOST_RESTARTS : outcome == CRASH || outcome == ERROR;
    if (outcome == s->sought)
        s->c = c;
    return outcome == s->sought;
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

void shrink_failure(supervisor *boss, json_t *result) {
    shrinker s = {boss, .sought = verdict_of(result)};
    const char *id = get_string(result, json_object_get(result, "failing_case") ? "failing_case" : "case");
    if (s.sought == TIMEOUT || !case_from_id(id, &s.c, &(qc_error){0}) || same(s.c.pattern, "file") ||
        pattern_find(s.c.pattern)->chunk_count)
        return;
    bool shrunk = false;
    for (bool moved = true; moved; shrunk |= moved) {
        moved = false;
        for (int axis = 0; axis < s.c.shape.rank; axis++)
            if (axis >= 3 || s.c.group_lists[axis].count == 0)
                moved |= shrink_axis(&s, axis);
    }
    char *smallest = case_id(&s.c);
    if (shrunk)
        put_string(result, "smallest", smallest);
    free(smallest);
}
