/* The jobs that start from a file: judging a vector file, and applying a case to a user's tensor. */
#include "cases/op.h"
#include "explain/explain.h"
#include "files/source.h"
#include "files/vector.h"
#include "system/block_step.h"
#include "system/output.h"
#include "worker/worker.h"

static void send_bad_input(const qc_error *error) {
    json_t *message = json_object();
    put_string(message, "bad_input", error->message);
    send_message(message);
}

/* Leaves the backend's outputs in `got`. The trial borrows the file's inputs. */
static bool compute_outputs(trial *t, const worker *w, const vector *file) {
    if (!trial_begin(t, &w->trials, &file->c))
        return false;
    trial_borrow_inputs(t, &file->set);
    qc_error error;
    if (!accept_step(&t->result, fork_outputs(&t->want, &t->got, &error), &error))
        return false;
    if (w->under_test.built_in && !is_fast_path(&w->under_test) && is_too_slow_for_scalar(&t->c))
        return accept_step(&t->result, consult_oracle(t->judging.oracle, &t->c, &t->got, &error), &error);
    return trial_execute(t, poisons[0]);
}

/* Takes the result. Our own backends refuse a valid case only for its size, and then the file is at fault. */
static void send_file_result(const worker *w, qc_result result) {
    if (!w->under_test.built_in || (result.verdict != UNSUPPORTED && result.verdict != ERROR)) {
        send_result(w, result);
        return;
    }
    char *path = get_path(w->request, "file");
    qc_error error;
    set_error(&error, "%s: %s", path, result.reason);
    send_bad_input(&error);
    free(path);
    free_result(&result);
}

/* A device that writes right outputs in place leaves the same bytes, so such a file cannot be refused. */
static bool is_unchanged_export(const tensor_file *file) {
    return same(get_string(file->metadata, "source"), "quantcheck export") &&
           is_our_file(file->path, is_our_safetensors);
}

static bool load_source(const json_t *source, vector *loaded, bool *unanswered, qc_error *error) {
    tensor_file file;
    if (!open_source(source, &file, error))
        return false;
    bool read = vector_from_tensors(&file, NULL, true, loaded, error);
    *unanswered = read && is_unchanged_export(&file);
    tensor_file_close(&file);
    return read;
}

static qc_result judge_by_cpu(const worker *w, vector *file) {
    qc_result result = blank_result();
    qc_error error;
    result.id = case_id(&file->c);
    accept_step(&result, judge_stored_outputs(&file->c, &file->set, w->under_test.built_in, &result, &error),
                &error);
    return result;
}

/* Any other backend stands in for the reference, and must give the file's own bits. */
static qc_result compare_with_backend(const worker *w, vector *file) {
    trial t;
    if (compute_outputs(&t, w, file)) {
        judgement j = {&t.c, &file->set, &t.got, LENIENT, .is_solved = true, .result = &t.result};
        note_compared(&j);
        judge_exactly(&j, &(qc_error){0});
    }
    file->c = t.c;
    return trial_end(&t);
}

void serve_check(worker *w, const json_t *request) {
    vector file;
    qc_error error;
    bool unanswered;
    if (!load_source(request, &file, &unanswered, &error)) {
        send_bad_input(&error);
        return;
    }
    lend_block_step(&file.c, w->step);
    qc_result result = w->under_test.built_in ? judge_by_cpu(w, &file) : compare_with_backend(w, &file);
    if (result.verdict == WRONG && result.mismatches)
        explain_outputs(&file.c, &file.set, LENIENT, &(observations){0}, false, &result);
    vector_free(&file);
    if (result.verdict == PASS && result.compared == 0) {
        accept_status(&result, QC_UNSUPPORTED,
                      &(qc_error){"its outputs have no elements, so nothing was compared"});
        send_result(w, result);
        return;
    }
    if (unanswered && w->under_test.built_in)
        json_object_set_new(w->extras, "unanswered", json_true());
    send_file_result(w, result);
}

/* Leaves the file with one tensor, under the name of the op's first input. A vector file stays as it is. */
static bool choose_input(tensor_file *file, const char *id, const char *wanted, qc_error *error) {
    if (!*wanted && file->count > 0 && starts_with(file->tensors[0].name, "in."))
        return true;
    test_case c;
    if (!case_parse(id, &c, error))
        return false;
    const stored_tensor *chosen = *wanted            ? tensor_file_find(file, wanted)
                                  : file->count == 1 ? file->tensors
                                                     : NULL;
    if (!chosen && *wanted) {
        strings names = {0};
        for (size_t i = 0; i < file->count; i++)
            strings_add(&names, file->tensors[i].name);
        fail_unknown(error, "tensor", wanted, &names);
        strings_free(&names);
        return FAIL_WITHIN(error, "%s", file->path);
    }
    if (!chosen)
        return FAIL(error, "%s holds %zu tensors; choose one with --tensor", file->path, file->count);
    stored_tensor kept = *chosen;
    for (size_t i = 0; i < file->count; i++)
        free(file->tensors[i].name);
    kept.name = must_copy(c.op->first_input);
    file->tensors[0] = kept;
    file->count = 1;
    return true;
}

static bool load_user_input(const json_t *request, vector *loaded, qc_error *error) {
    char *path = get_path(request, "file");
    const char *id = get_string(request, "case");
    tensor_file file;
    bool opened = tensor_file_open(path, &file, error);
    bool read = opened && choose_input(&file, id, get_string(request, "tensor"), error) &&
                vector_from_tensors(&file, id, false, loaded, error);
    if (opened)
        tensor_file_close(&file);
    free(path);
    return read;
}

void serve_apply(worker *w, const json_t *request) {
    vector file;
    qc_error error;
    if (!load_user_input(request, &file, &error)) {
        send_bad_input(&error);
        return;
    }
    lend_block_step(&file.c, w->step);
    trial t;
    bool saved = true;
    if (compute_outputs(&t, w, &file)) {
        char *out = get_path(request, "out");
        char *source = format_string("quantcheck apply, by the backend '%s'", w->under_test.api.name);
        saved = vector_save(out, &t.c, &t.got, source, &error);
        if (t.c.op->measure_error)
            t.c.op->measure_error(&t.c, &t.got, &t.result);
        free(source);
        free(out);
    }
    qc_result result = trial_end(&t);
    vector_free(&file);
    if (saved) {
        send_file_result(w, result);
        return;
    }
    free_result(&result);
    send_bad_input(&error);
}
