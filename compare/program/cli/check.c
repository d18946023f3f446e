/* `check` and `apply`: commands that start from a user's files. */
#include "cli/judging.h"
#include "cli/sources.h"
#include "files/tensor_file.h"
#include "system/output.h"

typedef struct file_run {
    const options *given;
    const char *path;
    tally counts;
    bool answered, bad_input;
} file_run;

static void take_message(json_t *message, void *context) {
    file_run *r = context;
    r->answered = true;
    if (json_object_get(message, "bad_input")) {
        qc_error error;
        set_error(&error, "%s", get_string(message, "bad_input"));
        complain(&error);
        r->bad_input = true;
        return;
    }
    tally_add(&r->counts, message);
    if (verdict_of(message) != PASS || has_remarks(message) || r->given->verbose) {
        char *subject = *get_string(message, "case")
                            ? format_string("%s (%s)", r->path, get_string(message, "case"))
                            : must_copy(r->path);
        print_result(message, subject, true);
        free(subject);
    }
    if (json_object_get(message, "sqnr_db"))
        printf("SQNR %.2f dB, at %.3f bits an element\n", get_number(message, "sqnr_db"),
               get_number(message, "bits"));
}

/* Takes the request. */
static void submit(file_run *r, supervisor *workers, json_t *request) {
    qc_error reason = {"the worker gave no result"};
    put_path(request, "file", r->path);
    r->answered = false;
    verdict outcome = supervisor_request(workers, request, take_message, r, &reason);
    if (!r->answered) {
        json_t *result = json_object();
        set_verdict(result, outcome == PASS ? ERROR : outcome, reason.message);
        take_message(result, r);
        json_decref(result);
    }
    json_decref(request);
}

static int check(options *given) {
    qc_error error;
    json_t *sources = list_sources(given, "check", &error);
    supervisor workers;
    if (!sources || !start_backend(&workers, given, "reference", &error)) {
        json_decref(sources);
        return complain(&error);
    }
    file_run r = {given};
    for (size_t i = 0; i < json_array_size(sources); i++) {
        json_t *request = json_incref(json_array_get(sources, i));
        char *path = get_path(request, "file");
        put_string(request, "job", "check");
        r.path = path;
        submit(&r, &workers, request);
        free(path);
    }
    json_decref(sources);
    bool sound = (supervisor_stop(&workers, &error) || !complain(&error)) && !r.bad_input;
    return !sound && r.counts.passed + r.counts.failed + r.counts.skipped == 0 ? EXIT_BAD_USAGE
                                                                               : conclude(&r.counts, sound);
}

static int apply(options *given) {
    if (given->arguments.count != 2 || !given->out)
        return complain(&(qc_error){"apply needs a case, a file and --out: quantcheck apply CASE FILE --out FILE"});
    qc_error error;
    test_case c;
    supervisor workers;
    replace_string(&given->arguments.items[0], with_definitions(&given->cases.known, given->arguments.items[0]));
    if (!check_same_definitions(&given->cases.known, given->arguments.items[0], &error) ||
        !case_parse(given->arguments.items[0], &c, &error) ||
        !may_replace(given->out, is_our_safetensors, &error) ||
        !start_backend(&workers, given, "reference", &error))
        return complain(&error);
    json_t *request = json_pack("{ss}", "job", "apply");
    put_string(request, "case", given->arguments.items[0]);
    put_string(request, "tensor", given->tensor ? given->tensor : "");
    put_path(request, "out", given->out);
    file_run r = {given, given->arguments.items[1]};
    submit(&r, &workers, request);
    if (!supervisor_stop(&workers, &error))
        return complain(&error);
    if (r.counts.passed)
        printf("wrote %s\n", given->out);
    return r.counts.passed ? EXIT_PASSED : r.counts.failed ? EXIT_CASE_FAILED : EXIT_BAD_USAGE;
}

const command check_command = {
    "check",
    "[OPTIONS] FILE|DIR...",
    "Judge the outputs in vector files",
    SOURCE_OPTIONS BACKEND_OPTIONS "verbose ",
    "A vector file is a safetensors file with a case id in its metadata, inputs named in.* and outputs named\n"
    "out.*. They are compared with the reference's outputs, or with those of --backend. All NaN codes are "
    "equal.\n"
    "A folder from `export --hex` counts as one file. So do --case and loose files, each given as TENSOR=FILE:\n"
    ".npy, .hex or .mem for $readmemh, or else raw bytes.\n\n"
    "Examples:\n"
    "  quantcheck check fixtures/vectors\n"
    "  quantcheck check --case quantize:recipe=mx,input=f32 --shape 64x128 in.x=x.bin out.q=q.bin\n"
    "  quantcheck check --backend cuda " DEFAULT_OUT "/failures\n",
    check,
};

const command apply_command = {
    "apply",
    "CASE FILE --out FILE [OPTIONS]",
    "Run one case on your own tensor, and save the outputs as a vector file",
    BACKEND_OPTIONS "recipes tensor out ",
    "FILE is .npy or safetensors, and gives the shape and the input type. For a case with several inputs, name\n"
    "them in.x, in.scale and so on, as in a vector file. The reference runs the case unless you give --backend.\n\n"
    "Examples:\n"
    "  quantcheck apply quantize:recipe=nvfp4 weights.npy --out nvfp4.safetensors\n"
    "  quantcheck apply quantize:recipe=mx,layout=128x4 model.safetensors --tensor lm_head.weight --out "
    "mx.safetensors\n",
    apply,
};
