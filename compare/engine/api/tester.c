/* The public functions on a caller's own backend. */
#include "api/entry.h"
#include "base/float_modes.h"
#include "inputs/pattern.h"
#include "probe/probe.h"
#include "trial/shrink.h"

struct qc_tester {
    backend under_test; /* first, so that its hook finds the rest */
    qc_array_function run;
    void *context;
};

static qc_status show_to(qc_array_function function, void *context, const test_case *c, const operands *set,
                         qc_error *error) {
    qc_array arrays[MAX_OPERANDS];
    show_operands(set, arrays);
    char *id = case_id(c);
    qc_status status = function(context, id, arrays, set->count, error);
    free(id);
    return status;
}

static qc_status run_on_arrays(const backend *self, const test_case *c, const operands *set, qc_error *error) {
    const qc_tester *owner = (const qc_tester *)self;
    return show_to(owner->run, owner->context, c, set, error);
}

qc_status qc_tester_open(const qc_backend *api, int device_index, qc_array_function run, void *context,
                         qc_tester **opened, qc_error *error) {
    qc_error unread;
    error = error ? error : &unread;
    qc_tester *made = api && opened ? calloc(1, sizeof *made) : NULL;
    qc_status status = api && opened ? QC_FAILED : QC_INVALID;
    set_error(error, status == QC_FAILED ? "out of memory" : "an argument is NULL");
    if (made) {
        *made = (qc_tester){{.run_operands = run ? run_on_arrays : NULL}, run, context};
        take_float_modes();
        status = backend_open(&made->under_test, api, device_index, error);
        return_float_modes();
    }
    if (opened)
        *opened = status == QC_OK ? made : NULL;
    if (status != QC_OK)
        free(made);
    return status;
}

void qc_tester_close(qc_tester *closed) {
    if (!closed)
        return;
    take_float_modes();
    backend_close(&closed->under_test);
    return_float_modes();
    free(closed);
}

const qc_backend *qc_built_in_backend(const char *name) {
    for (size_t i = 0; built_in_backend(i); i++)
        if (same(built_in_backend(i)->name, name))
            return built_in_backend(i);
    return NULL;
}

static void show_failure(const trial *t) {
    const qc_options *options = t->by->context;
    if (options->on_wrong)
        show_to(options->on_wrong, options->context, &t->c, &t->got, &(qc_error){0});
}

typedef struct retrier {
    tester by;
    verdict sought;
} retrier;

static bool fails_again(const test_case *c, void *context) {
    const retrier *again = context;
    qc_result result = try_case(&again->by, c);
    bool fails = result.verdict == again->sought;
    free_result(&result);
    return fails;
}

static bool try_one(request *r, qc_error *error) {
    test_case c;
    if (!case_from_id(r->id, &c, error))
        return false;
    if (case_chunks(&c) > 1)
        return FAIL(error, "an exhaustive case is tried by parts; add chunk=N");
    tester by = {&r->tester->under_test, r->options.least_runs, .on_wrong = show_failure, .context = &r->options};
    qc_result found = try_case(&by, &c);
    retrier again = {{by.under_test, .verdict_only = true}, found.verdict};
    if (r->options.shrink && (found.verdict == WRONG || found.verdict == ERROR))
        found.smallest_id = shrink_case(found.failing_id ? found.failing_id : found.id, fails_again, &again);
    return hand_over(r, &found, true);
}

qc_status qc_try(const qc_tester *on, const char *id, const qc_options *options, qc_result **result,
                 qc_error *error) {
    return serve_result(&(request){.id = id, .tester = on}, options, on && id, try_one, result, error);
}

typedef struct probing {
    const request *r;
    qc_result finding;
} probing;

static bool probe_with(const test_case *c, void *context) {
    probing *p = context;
    free_result(&p->finding);
    p->finding = probe_case(&(tester){&p->r->tester->under_test}, c, p->r->options.seed + 1);
    return p->finding.verdict != UNSUPPORTED;
}

static bool probe_target(request *r, qc_error *error) {
    test_case target;
    if (!parse_probe_target(r->id, &target, error))
        return false;
    probing p = {r, blank_result()};
    give_verdict(&p.finding, UNSUPPORTED, "no setting of it is valid");
    offer_settings(&target, probe_with, &p);
    return hand_over(r, &p.finding, true);
}

qc_status qc_probe(const qc_tester *on, const char *target, const qc_options *options, qc_result **result,
                   qc_error *error) {
    return serve_result(&(request){.id = target, .tester = on}, options, on && target, probe_target, result, error);
}
