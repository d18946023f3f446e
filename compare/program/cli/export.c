/* `export`: a sweep as files. */
#include "cli/batches.h"
#include "cli/judging.h"
#include "report/coverage.h"
#include "report/report.h"
#include "system/paths.h"

typedef struct exporter {
    size_t written, skipped, agreeing;
    results covered; /* with --coverage */
    bool broken;
    qc_error why;
} exporter;

static void take_message(json_t *message, void *context) {
    exporter *e = context;
    e->written += verdict_of(message) == PASS;
    if (e->covered.lines)
        json_array_append(e->covered.lines, message);
    e->agreeing += (size_t)get_integer(message, "agreeing_inputs");
    e->skipped += verdict_of(message) == UNSUPPORTED;
    if (verdict_of(message) == UNSUPPORTED && e->skipped <= DETAILED_FAILURES)
        print_result(message, get_string(message, "case"), false);
    if (is_failure(verdict_of(message))) {
        set_error(&e->why, "%s", get_string(message, "reason"));
        e->broken = true;
    }
}

static void export_cases(const options *given, supervisor *workers, const strings *ids, exporter *e) {
    for (size_t i = 0; i < ids->count && !e->broken; i++) {
        json_t *request = json_pack("{sssssisi}", "job", "export", "case", ids->items[i], "hex", given->hex,
                                    "inputs_only", given->inputs_only);
        put_path(request, "out", given->out);
        if (supervisor_request(workers, request, take_message, e, &e->why) != PASS)
            e->broken = true;
        json_decref(request);
    }
}

static bool report_coverage(const results *covered, const char *folder, qc_error *error) {
    text words = {0};
    describe_coverage(covered, &words);
    fputs(text_chars(&words), stdout);
    text_free(&words);
    render_coverage(covered, &words);
    bool written = write_page(folder, "Coverage of the exported inputs", &words, error);
    text_free(&words);
    return written;
}

static int export(options *given) {
    if (!given->out)
        return complain(&(qc_error){"export needs --out, the folder for the files"});
    strings ids = {0};
    supervisor workers = {0};
    exporter e = {.covered.lines = given->coverage ? json_array() : NULL};
    e.broken = !settle_selection(given, given->arguments, "smoke", &e.why) ||
               !select_cases(&given->cases, &ids, &e.why) || !check_sizes(&given->cases, &ids, &e.why) ||
               !make_folders(given->out, &e.why) || !start_backend(&workers, given, "reference", &e.why);
    keep_shard(&given->cases, &ids);
    export_cases(given, &workers, &ids, &e);
    strings_free(&ids);
    supervisor_stop(&workers, &(qc_error){0});
    e.broken = e.broken || (given->coverage && e.written && !report_coverage(&e.covered, given->out, &e.why));
    json_decref(e.covered.lines);
    if (e.broken || e.written == 0)
        return complain(e.broken ? &e.why : &(qc_error){"no case could be exported"});
    if (e.agreeing)
        printf("GEMMs that name no order got %zu further inputs, on which every order agrees\n", e.agreeing);
    printf("wrote %zu case%s into %s; %zu skipped\n", e.written, e.written == 1 ? "" : "s", given->out, e.skipped);
    return EXIT_PASSED;
}

const command export_command = {
    "export",
    "[CASE...] --out DIR [OPTIONS]",
    "Write a sweep's vector files, for a device or a simulator",
    "level input " SELECTION_OPTIONS "shard step coverage threads inputs-only hex out ",
    "Each case becomes a safetensors file with its id, its inputs and the reference's outputs. Put your own\n"
    "outputs in their place, and give the folder to `quantcheck check`.\n"
    "With --hex each case becomes a folder with case.txt, in.*.hex and expected.*.hex, one element a word. Have\n"
    "the testbench write out.*.hex there.\n"
    "With --inputs-only, a GEMM that names no model also gets several cases whose patterns start with agree-.\n\n"
    "Examples:\n"
    "  quantcheck export --filter 'cast:*' --inputs-only --out vectors\n"
    "  quantcheck export cast:element=e4m3,input=bf16,shape=256x256,pattern=every-value --hex --out rtl\n",
    export,
};
