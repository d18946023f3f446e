#include "cli/shrink.h"

#include "system/process.h"
#include "trial/shrink.h"

#define MOST_RESTARTS 12 /* a new worker can take seconds */

typedef struct retrier {
    supervisor *workers;
    verdict sought, last;
    int restarts;
} retrier;

static void take_message(json_t *message, void *context) {
    ((retrier *)context)->last = verdict_of(message);
}

static bool fails_in_worker(const test_case *c, void *context) {
    retrier *r = context;
    if (r->restarts >= MOST_RESTARTS || was_interrupted())
        return false;
    char *id = case_id(c);
    json_t *request = json_pack("{sss[s]si}", "job", "run", "cases", id, "verdict_only", 1);
    r->last = PASS;
    verdict outcome = supervisor_request(r->workers, request, take_message, r, &(qc_error){0});
    outcome = outcome == PASS ? r->last : outcome;
    json_decref(request);
    free(id);
    r->restarts += outcome == TIMEOUT ? MOST_RESTARTS : outcome == CRASH || outcome == ERROR;
    return outcome == r->sought;
}

void shrink_failure(supervisor *workers, json_t *result) {
    retrier r = {workers, verdict_of(result)};
    const char *id = get_string(result, json_object_get(result, "failing_case") ? "failing_case" : "case");
    char *smallest = r.sought == TIMEOUT ? NULL : shrink_case(id, fails_in_worker, &r);
    if (smallest)
        put_string(result, "smallest", smallest);
    free(smallest);
}
