/* A benchmark checks its case, then times it on enough copies of the operands that none stays in the cache. */
#include "cases/op.h"
#include "worker/ceiling.h"

#define ASSUMED_CACHE_BYTES (INT64_C(64) << 20)
#define CACHE_MULTIPLE 4
#define HOST_CACHE_MULTIPLE 2 /* a server's cache is huge, and its memory slow */
#define MOST_COPIES 256

static size_t copies_past_cache(const trial *t) {
    /* A CPU's GEMM is bound by arithmetic, wherever its operands lie. */
    if (t->c.op->count_products && t->by->under_test->on_host)
        return 1;
    int64_t cache = t->by->under_test->device.cache_bytes;
    int64_t wanted = ceil_div((t->by->under_test->on_host ? HOST_CACHE_MULTIPLE : CACHE_MULTIPLE) *
                                  (cache > 0 ? cache : ASSUMED_CACHE_BYTES),
                              max_i64(total_bytes(&t->want, false), 1));
    if (wanted > MOST_COPIES)
        json_object_set_new(extras_of(t), "fits_in_cache", json_true());
    return (size_t)min_i64(wanted, MOST_COPIES);
}

static qc_status time_beside_ceiling(const trial *t, workload own, qc_error *error) {
    ceiling limit;
    qc_status status = ceiling_open(&limit, t, own.units, error);
    workload loads[1 + CEILING_WAYS] = {own};
    memcpy(loads + 1, limit.ways, sizeof limit.ways);
    timing measured[1 + CEILING_WAYS];
    if (status == QC_OK && (status = measure(loads, 1 + limit.way_count, measured, error)) == QC_OK) {
        record_timing(t, measured[0].median);
        put_number(extras_of(t), "spread", measured[0].spread);
        record_ceiling(&limit, t, measured + 1);
    }
    ceiling_close(&limit);
    return status;
}

static qc_status time_rotating(const trial *t, size_t copies, qc_error *error) {
    const backend *b = t->by->under_test;
    stage *extra = must_allocate(copies, sizeof *extra);
    qc_call *calls = must_allocate(copies, sizeof *calls);
    const qc_call **pointers = must_allocate(copies, sizeof(const qc_call *));
    qc_status status = QC_OK;
    for (size_t i = 0; i < copies && status == QC_OK; i++) {
        if (i > 0 && (status = stage_open(&extra[i], b, &t->c, &t->want, error)) == QC_OK)
            status = stage_upload_inputs(&extra[i], &t->want, poisons[0], error);
        calls[i] = bind_call(&t->c, i > 0 ? &extra[i].set : &t->staged.set);
        pointers[i] = &calls[i];
    }
    if (status == QC_OK)
        status = time_beside_ceiling(t, (workload){b, pointers, copies, copies}, error);
    for (size_t i = 1; i < copies; i++)
        stage_close(&extra[i]);
    free(pointers);
    free(calls);
    free(extra);
    return status;
}

void serve_bench(worker *w, const json_t *request) {
    test_case c;
    if (!requested_case(w, json_string_value(json_array_get(json_object_get(request, "cases"), 0)), &c))
        return;
    trial t;
    if (trial_begin(&t, &w->trials, &c) && trial_is_evidence(&t) && trial_make_inputs(&t) && trial_prepare(&t) &&
        trial_judge(&t, 1))
        try_follow_ups(&w->trials, &c, &t.c, &t.result);
    qc_error error;
    if (t.result.verdict == PASS)
        accept_status(&t.result, time_rotating(&t, copies_past_cache(&t), &error), &error);
    send_result(w, trial_end(&t));
}
