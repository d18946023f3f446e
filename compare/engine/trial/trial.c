#include "trial/trial.h"

#include "explain/explain.h"
#include "files/vector.h"
#include "judge/format_error.h"
#include "judge/kernel_error.h"
#include "ops/op.h"
#include "system/paths.h"
#include "trial/declare.h"
#include "trial/experiments.h"
#include "worker/timing.h"

#define LARGEST_SAVED_BYTES (INT64_C(256) << 20)
#define MOST_SAVED_FILES 200

static bool harness_step(trial *t, bool succeeded, const qc_error *error) {
    return accept_status(t->result, succeeded ? QC_OK : QC_FAILED, error);
}

leniency leniency_for(const backend *b) {
    return b->api.strict ? STRICT : LENIENT;
}

bool trial_begin(trial *t, const worker *by, const test_case *c) {
    *t = (trial){.by = by, .c = *c, .result = new_result(by, c)};
    qc_error error;
    if (!harness_step(t, describe_operands(c, &t->want, &error), &error))
        return false;
    operands strided = t->want;
    for (size_t i = 0; i < strided.count; i++)
        strided.items[i].tensor.stride = staged_stride(c, &strided.items[i]);
    qc_call call = bind_call(&t->c, &strided);
    watch_backend(true);
    qc_status status = backend_supports(&by->under_test, &call, &error);
    if (status == QC_OK && c->op->is_product)
        status = take_declaration(&by->under_test, &call, &t->c, t->result, &error);
    t->judge = choose_judge(&t->c, by->under_test.is_fast_path);
    watch_backend(false);
    if (status == QC_OK && !check_memory(&t->want, &error))
        status = QC_UNSUPPORTED;
    return accept_status(t->result, status, &error);
}

static bool read_model_tensor(const trial *t, qc_error *error) {
    const tensor_file *file = &t->by->input;
    const stored_tensor *tensor = file->path ? tensor_file_find(file, t->c.tensor) : NULL;
    const operand *first = &t->want.items[0];
    if (!tensor || tensor->format != first->format || tensor->elements != first->tensor.rows * first->tensor.cols)
        return FAIL(error, "the input file has no such tensor");
    return tensor_file_read(file, tensor, first->tensor.data, error);
}

bool trial_make_inputs(trial *t) {
    qc_error error;
    bool made = allocate_operands(&t->want, false, &error) &&
                (!same(t->c.pattern, "file") || read_model_tensor(t, &error)) &&
                t->c.op->generate(&t->c, &t->want, &error);
    return harness_step(t, made, &error);
}

bool trial_prepare(trial *t) {
    qc_error error;
    t->oracle = choose_oracle(&t->want, t->by->under_test.is_fast_path);
    bool prepared = allocate_operands(&t->want, true, &error) && fork_outputs(&t->want, &t->got, &error) &&
                    (t->judge != JUDGE_EXACT || consult_oracle(t->oracle, &t->c, &t->want, &error));
    return harness_step(t, prepared, &error);
}

bool trial_execute(trial *t, poison with) {
    const backend *b = &t->by->under_test;
    qc_error error = {"the backend gave no reason"};
    text damage = {0};
    watch_backend(true);
    qc_status status = t->staged.set.count ? QC_OK : stage_open(&t->staged, b, &t->c, &t->got, &error);
    qc_call call = bind_call(&t->c, &t->staged.set);
    if (status == QC_OK)
        status = stage_upload_inputs(&t->staged, &t->got, with, &error);
    if (status == QC_OK)
        status = stage_poison_outputs(&t->staged, with, &error);
    if (status == QC_OK)
        status = b->api.run(b->state, &call, &error);
    if (status == QC_OK)
        status = stage_download_outputs(&t->staged, &t->got, with, &damage, &error);
    if (status == QC_OK)
        status = stage_verify_inputs(&t->staged, &t->got, with, &damage, &error);
    watch_backend(false);
    t->damaged = accept_status(t->result, status, &error) && damage.length;
    if (t->damaged)
        set_verdict(t->result, WRONG, damage.chars);
    text_free(&damage);
    return verdict_of(t->result) == PASS;
}

static void save_failure(const trial *t) {
    char *folder = get_path(t->by->settings, "failures");
    strings saved = {0};
    qc_error error;
    find_files(folder, (const char *const[]){".safetensors", NULL}, &saved, &error);
    if (saved.count >= MOST_SAVED_FILES)
        put_string(t->result, "not_saved", "enough failures have been saved already");
    else if (total_bytes(&t->got, false) + total_bytes(&t->got, true) > LARGEST_SAVED_BYTES)
        put_string(t->result, "not_saved", "it is larger than 256 MB");
    else if (*folder) {
        char *name = vector_file_name(&t->c);
        char *path = join_path(folder, name);
        char *source =
            format_string("the backend '%s' on %.128s", t->by->under_test.api.name, t->by->under_test.device.name);
        bool written = make_folders(folder, &error) && vector_save(path, &t->c, &t->got, source, &error);
        put_string(t->result, written ? "saved" : "not_saved", written ? path : error.message);
        free(source);
        free(path);
        free(name);
    }
    strings_free(&saved);
    free(folder);
}

static void compare(trial *t) {
    qc_error error;
    bool judged =
        apply_judge(t->judge, &t->c, &t->want, &t->got, leniency_for(&t->by->under_test), t->result, &error);
    bool needs_confirming =
        judged && get_integer(t->result, "mismatches") && t->judge == JUDGE_EXACT && t->oracle == ORACLE_FAST;
    harness_step(t, judged && (!needs_confirming || confirm_with_scalar(&t->c, &t->want, &t->got, &error)), &error);
}

/* A bound would let through two runs that differ, though a race or padding is all that can part them. */
static void compare_with_first_run(trial *t, int64_t run) {
    char *digest = run == 0 || t->judge != JUDGE_EXACT ? digest_outputs(&t->got) : NULL;
    if (run == 0)
        put_string(t->result, "digest", digest);
    else if (digest && verdict_of(t->result) == PASS && !same(digest, get_string(t->result, "digest")))
        set_verdict(t->result, WRONG, "two runs gave different bits");
    if (run > 0 && verdict_of(t->result) == WRONG)
        put_integer(t->result, "failed_run", run + 1);
    free(digest);
}

static bool wants_verdict_only(const trial *t) {
    return get_integer(t->by->request, "verdict_only");
}

bool trial_judge(trial *t, int runs) {
    int64_t least = max_i64(runs, get_integer(t->by->request, "repeat"));
    double until = seconds_now() + get_number(t->by->request, "soak_seconds");
    int64_t run = 0;
    for (; (run < least || seconds_now() < until) && verdict_of(t->result) == PASS; run++) {
        if (!trial_execute(t, poisons[run % 2]) && verdict_of(t->result) != WRONG)
            return false;
        compare(t);
        compare_with_first_run(t, run);
        if (run == 0 && verdict_of(t->result) == PASS && tighten_for_erf(&t->c, &t->got))
            set_verdict(t->result, WRONG, "the outputs lie within the bounds, but they are another function's");
    }
    if (run > runs)
        put_integer(t->result, "runs", run);
    if (verdict_of(t->result) == WRONG && !wants_verdict_only(t)) {
        save_failure(t);
        explain_trial(t, poisons[(run + 1) % 2]);
    }
    return verdict_of(t->result) == PASS;
}

json_t *trial_end(trial *t) {
    if (t->staged.set.count) {
        watch_backend(true);
        stage_close(&t->staged);
        watch_backend(false);
    }
    free_operands(&t->got, true);
    free_operands(&t->want, true);
    free_operands(&t->want, false);
    return t->result;
}

/* A bound on ordinary inputs is loose. On these it is no wider than the output's rounding. */
static void try_agreeing_inputs(const worker *by, const test_case *c, json_t *result) {
    test_case twin = *c;
    case_set(&twin, "pattern", "integers", &(qc_error){0});
    json_t *second = try_case(by, &twin);
    if (is_failure(verdict_of(second)))
        adopt_failure(result, second);
    json_decref(second);
}

void adopt_failure(json_t *result, json_t *failure) {
    json_object_set(failure, "failing_case", json_object_get(failure, "case"));
    json_object_del(failure, "case");
    json_object_del(failure, "compared");
    json_object_update(result, failure);
}

json_t *try_case(const worker *by, const test_case *c) {
    trial t;
    bool passed = trial_begin(&t, by, c) && trial_make_inputs(&t) && trial_prepare(&t) && trial_judge(&t, 2);
    if (passed && !wants_verdict_only(&t)) {
        record_format_error(&t.c, &t.want, t.result);
        record_kernel_error(&t.c, &t.got, t.result);
        time_briefly(&t);
    }
    json_t *result = trial_end(&t);
    if (passed && t.judge == JUDGE_BOUNDED && !order_is_known(&t.c) && !same(c->pattern, "integers"))
        try_agreeing_inputs(by, c, result);
    return result;
}

bool requested_case(const worker *by, const char *id, test_case *c) {
    qc_error error;
    if (case_from_id(id, c, &error))
        return true;
    json_t *result = json_pack("{ssss}", "case", id, "backend", by->under_test.api.name);
    accept_status(result, QC_INVALID, &error);
    send_message(result);
    return false;
}

void serve_run(worker *w, const json_t *request) {
    test_case c;
    if (requested_case(w, json_string_value(json_array_get(json_object_get(request, "cases"), 0)), &c))
        send_message(try_case(w, &c));
}
