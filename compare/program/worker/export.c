/* The job that writes one case's inputs, and its expected outputs, for a device that quantcheck cannot call. */
#include "cases/op.h"
#include "files/hex.h"
#include "files/source.h"
#include "files/vector.h"
#include "inputs/pattern.h"
#include "system/output.h"
#include "system/paths.h"
#include "worker/worker.h"

/* Expected outputs get a name of their own, so that `check` cannot take them for the design's. */
static bool write_hex_folder(const char *folder, const test_case *c, const operands *set, qc_error *error) {
    bool written = make_folders(folder, error);
    for (size_t i = 0; written && i < set->count; i++) {
        const operand *item = &set->items[i];
        char *path =
            format_string("%s/%s%s.hex", folder, item->is_output ? "expected" : "in", strchr(item->name, '.'));
        written = !item->tensor.data || hex_write(path, item, error);
        free(path);
    }
    text contents = {0};
    char *id = case_id(c);
    char *path = join_path(folder, CASE_FILE);
    text_printf(&contents, "# " OWNER_MARK "\n%s\n", id);
    written = written && write_text_file(path, has_our_mark, &contents, error);
    free(path);
    free(id);
    text_free(&contents);
    return written;
}

static bool write_case(const json_t *request, const test_case *c, const operands *set, qc_error *error) {
    char *folder = get_path(request, "out");
    char *name = vector_file_name(c);
    char *path = join_path(folder, name);
    bool hex = get_integer(request, "hex");
    if (hex)
        *strrchr(path, '.') = '\0';
    bool written =
        hex ? write_hex_folder(path, c, set, error) : vector_save(path, c, set, "quantcheck export", error);
    free(path);
    free(name);
    free(folder);
    return written;
}

static bool solve(trial *t) {
    qc_error error;
    return accept_step(&t->result,
                       allocate_operands(&t->want, true, &error) &&
                           consult_oracle(quickest_oracle(&t->want), &t->c, &t->want, &error),
                       &error);
}

/* `written` gets the case as its file names it. */
static qc_result export_case(worker *w, const json_t *request, const test_case *c, test_case *written) {
    bool with_outputs = !get_integer(request, "inputs_only");
    trial t;
    qc_error error;
    bool ready = trial_begin(&t, &w->trials, c);
    if (ready && case_chunks(c) > 1)
        ready = accept_status(&t.result, QC_UNSUPPORTED,
                              &(qc_error){"an exhaustive case is exported by parts; add chunk=N"});
    /* Only expected outputs tie a GEMM to the reference's own accumulator. */
    *written = t.c = with_outputs || c->op->needs_declaring ? t.c : *c;
    ready = ready && trial_make_inputs(&t);
    if (ready && needs_zero_padding(&t.c))
        fill_input_padding(&t.c, &t.want, 0);
    ready = ready && (!with_outputs || solve(&t));
    if (ready)
        accept_step(&t.result, write_case(request, &t.c, &t.want, &error), &error);
    /* A product's bins need room for its outputs, and no values there. */
    if (ready && get_integer(w->settings, "coverage") && !json_object_get(w->extras, "coverage") &&
        (with_outputs || !c->op->cover || (c->op->declare ? allocate_operands(&t.want, true, &error) : solve(&t))))
        note_coverage(w, &t.c, &t.want);
    return trial_end(&t);
}

/* A set of files that lacks one would not settle the case. */
static qc_result export_further_case(const test_case *c, const void *context) {
    const tester *by = context;
    worker *w = by->context;
    qc_result result = export_case(w, w->request, c, &(test_case){0});
    result.verdict = result.verdict == UNSUPPORTED ? ERROR : result.verdict;
    return result;
}

void serve_export(worker *w, const json_t *request) {
    test_case c;
    test_case written;
    if (!requested_case(w, get_string(request, "case"), &c))
        return;
    qc_result result = export_case(w, request, &c, &written);
    if (c.op->follow_up && !get_integer(request, "no_follow_ups") && result.verdict == PASS)
        c.op->follow_up(&c, &written, (case_runner){export_further_case, &w->trials}, &result);
    send_result(w, result);
}
