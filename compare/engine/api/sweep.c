/* The public functions on sweeps. */
#include "cases/sweep.h"

#include "api/entry.h"

static void add_seed(test_case *c, void *context) {
    shift_seed(c, ((const request *)context)->options.seed);
}

static bool keep_id(const test_case *c, void *context, qc_error *error) {
    return collect_id(&((request *)context)->ids, case_id(c), error);
}

static bool list_ids(request *r, qc_error *error) {
    sweep s = {
        {.shapes = r->options.shapes, .adjust = add_seed, .accept = keep_id, .context = r, .known = &r->known}};
    bool listed = sweep_begin(&s, error) && sweep_text(&s, "the sweep", r->sweep, error) &&
                  settle_ids(&r->ids, error) && (r->ids.count > 0 || FAIL(error, "the sweep holds no case"));
    sweep_end(&s);
    if (!listed)
        strings_free(&r->ids);
    return listed;
}

qc_status qc_sweep(const char *lines, const qc_options *options, qc_lines *ids, qc_error *error) {
    request r = {.sweep = lines};
    qc_status status = serve(&r, options, lines && ids, list_ids, error);
    if (ids)
        *ids = status == QC_OK ? r.ids : (strings){0};
    return status;
}

static bool keep_spelled(request *r, qc_error *error) {
    (void)error;
    strings_add(&r->ids, r->id);
    return true;
}

qc_status qc_spell_out(const char *id, const qc_options *options, qc_lines *spelled, qc_error *error) {
    request r = {.id = id};
    qc_status status = serve(&r, options, id && spelled, keep_spelled, error);
    if (spelled)
        *spelled = status == QC_OK ? r.ids : (strings){0};
    return status;
}

void qc_lines_free(qc_lines *lines) {
    if (lines)
        strings_free(lines);
}
