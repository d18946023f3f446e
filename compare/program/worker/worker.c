/* A worker runs the backend in a process of its own, so that a crash or a hang costs one case. */
#include "worker/worker.h"

#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "files/result_json.h"
#include "system/block_step.h"
#include "system/process.h"
#include "worker/modules.h"
#include "worker/sharing.h"
#include "worker/timing.h"
#include "worker/watch.h"

void send_message(json_t *message) {
    char *line = json_line(message);
    if (dprintf(WORKER_DESCRIPTOR, "%s", line) < 0)
        _Exit(EXIT_BAD_USAGE);
    free(line);
    json_decref(message);
}

void send_result(const worker *w, qc_result result) {
    json_t *message = result_to_json(&result, w->under_test.api.name);
    json_object_update(message, w->extras);
    json_object_clear(w->extras);
    free_result(&result);
    send_message(message);
}

bool requested_case(const worker *w, const char *id, test_case *c) {
    qc_error error;
    if (case_from_id(id, c, &error)) {
        lend_block_step(c, w->step);
        return true;
    }
    qc_result result = blank_result();
    result.id = must_copy(id);
    accept_status(&result, QC_INVALID, &error);
    send_result(w, result);
    return false;
}

static json_t *receive(FILE *from) {
    char *line = NULL;
    size_t capacity = 0;
    json_t *message = getline(&line, &capacity, from) > 0 ? json_loads(line, 0, NULL) : NULL;
    free(line);
    return message;
}

static void put_bounded(json_t *object, const char *name, const char *chars, size_t size) {
    char *value = format_string("%.*s", (int)size, chars);
    put_string(object, name, value);
    free(value);
}

static bool greet(worker *w) {
    qc_error error;
    json_t *hello = json_object();
    backend *b = &w->under_test;
    char *name = get_path(w->settings, "backend");
    b->watch = watch_backend;
    watch_allow(get_number(w->settings, "start_timeout"));
    qc_status status = open_named_backend(name, (int)get_integer(w->settings, "device"), b, &error);
    watch_allow(get_number(w->settings, "timeout"));
    if (status == QC_OK)
        share_machine(b);
    free(name);
    char *input = get_path(w->settings, "input");
    if (status == QC_OK && *input && !tensor_file_open(input, &w->input, &error))
        status = QC_INVALID;
    free(input);
    char *step = get_path(w->settings, "step");
    if (status == QC_OK && !load_block_step(step, &w->step, &error))
        status = QC_INVALID;
    free(step);
    put_integer(hello, "status", status);
    if (status == QC_OK) {
        put_string(hello, "backend", b->api.name);
        put_string(hello, "summary", b->api.summary ? b->api.summary : "");
        put_bounded(hello, "device", b->device.name, sizeof b->device.name);
        put_bounded(hello, "driver", b->device.driver, sizeof b->device.driver);
        put_bounded(hello, "libraries", b->device.libraries, sizeof b->device.libraries);
        json_object_set_new(hello, "cpu_only", json_boolean(b->built_in));
    } else {
        put_bounded(hello, "reason", error.message, sizeof error.message);
    }
    send_message(hello);
    return status == QC_OK;
}

static void note_pass(trial *t) {
    worker *w = t->by->context;
    time_briefly(t);
    if (get_integer(w->settings, "coverage"))
        note_coverage(w, &t->c, &t->got);
}

static void serve_request(worker *w, const json_t *request) {
    static const struct {
        const char *name;
        void (*serve)(worker *w, const json_t *request);
    } jobs[] = {{"run", serve_run},       {"bench", serve_bench}, {"exhaustive", serve_exhaustive},
                {"check", serve_check},   {"apply", serve_apply}, {"survey", serve_survey},
                {"export", serve_export}, {"probe", serve_probe}, {"probe-files", serve_probe_files}};
    w->request = request;
    take_share(get_integer(request, "threads"));
    w->trials = (tester){.under_test = &w->under_test,
                         .least_runs = get_integer(request, "repeat"),
                         .least_seconds = get_number(request, "soak_seconds"),
                         .verdict_only = get_integer(request, "verdict_only"),
                         .own_input = {read_model_tensor, &w->input},
                         .on_wrong = save_failure,
                         .on_pass = note_pass,
                         .context = w};
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        if (same(jobs[i].name, get_string(request, "job")))
            jobs[i].serve(w, request);
    send_message(json_pack("{sbsb}", "done", true, "ran_short", was_refused_memory()));
}

int serve(void) {
    FILE *from = fdopen(WORKER_DESCRIPTOR, "r");
    json_t *settings = from ? receive(from) : NULL;
    if (!settings) {
        fputs("quantcheck: a worker is started by quantcheck itself\n", stderr);
        return EXIT_BAD_USAGE;
    }
    /* Signals are the supervisor's to handle, and what a backend prints must not mix with the verdicts. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    /* A backend that calls setlocale must not bring decimal commas into ids and results. */
    uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    /* Cases allocate and free large tensors all the time, and fresh pages are slow. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT32_MAX);

    worker w = {.settings = settings, .input.descriptor = -1, .extras = json_object()};
    if (greet(&w)) {
        for (json_t *request; (request = receive(from)); json_decref(request))
            serve_request(&w, request);
        w.under_test.watch = NULL; /* the supervisor has hung up */
        backend_close(&w.under_test);
    }
    tensor_file_close(&w.input);
    json_decref(w.extras);
    json_decref(settings);
    fclose(from);
    return EXIT_PASSED;
}
