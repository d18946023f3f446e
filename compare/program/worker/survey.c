/* Asks the backend about every case of the smoke level, and runs none. */
#include "cases/op.h"
#include "cases/sweep.h"
#include "worker/worker.h"

static bool keep_id(const test_case *c, void *context, qc_error *error) {
    (void)error;
    strings_take(context, case_id(c));
    return true;
}

void serve_survey(worker *w, const json_t *request) {
    (void)request;
    strings ids = {0};
    sweep smoke = {{.accept = keep_id, .context = &ids}};
    if (sweep_begin(&smoke, &(qc_error){0}))
        sweep_built_in(&smoke, "smoke", &(qc_error){0});
    sweep_end(&smoke);
    strings_drop_repeats(&ids);
    json_t *asked = json_object();
    json_t *supported = json_object();
    for (size_t i = 0; i < ids.count; i++) {
        test_case c;
        trial t;
        if (!case_from_id(ids.items[i], &c, &(qc_error){0}))
            continue;
        count_member(asked, c.op->name);
        if (trial_begin(&t, &w->trials, &c))
            count_member(supported, c.op->name);
        qc_result unused = trial_end(&t);
        free_result(&unused);
    }
    text summary = {0};
    for (size_t i = 0; op_at(i); i++) {
        int64_t count = get_integer(supported, op_at(i)->name);
        int64_t total = get_integer(asked, op_at(i)->name);
        if (count > 0)
            text_printf(&summary, "%s%s", summary.length ? ", " : "", op_at(i)->name);
        if (count > 0 && count < total)
            text_printf(&summary, " (%" PRId64 " of %" PRId64 " smoke cases)", count, total);
    }
    send_message(json_pack("{ss}", "supported", summary.length ? summary.chars : "no case of the smoke level"));
    text_free(&summary);
    json_decref(asked);
    json_decref(supported);
    strings_free(&ids);
}
