/* The jobs that start from a file: judging a vector file, and applying a case to a user's tensor. */
#include "explain/explain.h"
#include "files/source.h"
#include "files/vector.h"
#include "judge/format_error.h"
#include "ops/product.h"
#include "trial/trial.h"

static void send_bad_input(const qc_error *error) {
    json_t *message = json_object();
    put_string(message, "bad_input", error->message);
    send_message(message);
}

/* Leaves the backend's outputs in `got`. The trial borrows the file's inputs. */
static bool compute_outputs(trial *t, const worker *by, vector *file) {
    if (!trial_begin(t, by, &file->c))
        return false;
    for (size_t i = 0; i < file->set.count; i++)
        if (!file->set.items[i].is_output)
            t->want.items[i].tensor.data = file->set.items[i].tensor.data;
    qc_error error;
    if (!accept_status(t->result, fork_outputs(&t->want, &t->got, &error) ? QC_OK : QC_FAILED, &error))
        return false;
    if (same(by->under_test.api.name, "reference") && by->under_test.built_in && is_too_slow_for_scalar(&t->c))
        return accept_status(t->result, consult_oracle(ORACLE_FAST, &t->c, &t->got, &error) ? QC_OK : QC_FAILED,
                             &error);
    return trial_execute(t, poisons[0]);
}

static json_t *finish_with_file(trial *t, vector *file) {
    for (size_t i = 0; i < t->want.count; i++)
        if (!t->want.items[i].is_output)
            t->want.items[i].tensor.data = NULL;
    vector_free(file);
    return trial_end(t);
}

/* Takes the result. Our own backends refuse a valid case only for its size, and then the file is at fault. */
static void send_file_result(const worker *w, json_t *result) {
    if (!w->under_test.built_in || (verdict_of(result) != UNSUPPORTED && verdict_of(result) != ERROR)) {
        send_message(result);
        return;
    }
    char *path = get_path(w->request, "file");
    qc_error error;
    set_error(&error, "%s: %s", path, get_string(result, "reason"));
    send_bad_input(&error);
    free(path);
    json_decref(result);
}

static bool load_source(const json_t *source, vector *loaded, qc_error *error) {
    tensor_file file;
    if (!open_source(source, &file, error))
        return false;
    bool read = vector_from_tensors(&file, NULL, true, loaded, error);
    tensor_file_close(&file);
    return read;
}

static void explain_if_wrong(const test_case *c, const vector *file, json_t *result) {
    if (verdict_of(result) == WRONG && get_integer(result, "mismatches"))
        explain_outputs(c, &file->set, LENIENT, &(observations){0}, false, result);
}

void serve_check(worker *w, const json_t *request) {
    vector file;
    qc_error error;
    if (!load_source(request, &file, &error)) {
        send_bad_input(&error);
        return;
    }
    if (file.c.op->is_product && !case_has(&file.c, "activation"))
        file.c.arithmetic.approximate = has_activation(&file.c);
    if (w->under_test.built_in)
        tighten_for_erf(&file.c, &file.set);
    if (w->under_test.built_in && choose_judge(&file.c, false) == JUDGE_BOUNDED) {
        json_t *result = new_result(w, &file.c);
        bool judged = apply_judge(JUDGE_BOUNDED, &file.c, NULL, &file.set, LENIENT, result, &error);
        accept_status(result, judged ? QC_OK : QC_FAILED, &error);
        explain_if_wrong(&file.c, &file, result);
        vector_free(&file);
        send_file_result(w, result);
        return;
    }
    trial t;
    if (compute_outputs(&t, w, &file))
        apply_judge(JUDGE_EXACT, &t.c, &t.got, &file.set, LENIENT, t.result, &error);
    explain_if_wrong(&t.c, &file, t.result);
    send_file_result(w, finish_with_file(&t, &file));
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
    trial t;
    bool saved = true;
    if (compute_outputs(&t, w, &file)) {
        char *out = get_path(request, "out");
        char *source = format_string("quantcheck apply, by the backend '%s'", w->under_test.api.name);
        saved = vector_save(out, &t.c, &t.got, source, &error);
        record_format_error(&t.c, &t.got, t.result);
        free(source);
        free(out);
    }
    json_t *result = finish_with_file(&t, &file);
    if (saved) {
        send_file_result(w, result);
        return;
    }
    json_decref(result);
    send_bad_input(&error);
}
