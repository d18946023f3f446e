/* `probe`: what a backend's arithmetic is, from its outputs alone. */
#include <time.h>

#include "cli/judging.h"
#include "probe/probe.h"
#include "report/describe.h"
#include "system/quoting.h"

static const char *const default_targets[] = {
    "cast:element=e4m3",
    "cast:element=e5m2",
    "cast:element=e4m3fnuz",
    "cast:element=e5m2fnuz",
    "cast:element=e2m3",
    "cast:element=e3m2",
    "cast:element=e2m1",
    "cast:element=int8",
    "quantize:recipe=mx,element=e4m3",
    "quantize:recipe=mx,element=e2m1",
    "gemm:a=e4m3",
    "gemm:a=e5m2,b=e4m3",
    "gemm:a=bf16",
    "gemm:a=f16",
};

typedef struct probing {
    supervisor workers;
    int64_t seed;
    json_t *finding;
} probing;

static void take_message(json_t *message, void *context) {
    json_object_update(((probing *)context)->finding, message);
}

static bool ask_worker(const test_case *c, void *context) {
    probing *p = context;
    char *id = case_id(c);
    json_t *request = json_pack("{sssssI}", "job", "probe", "case", id, "seed", (json_int_t)p->seed);
    qc_error reason;
    json_object_clear(p->finding);
    verdict outcome = supervisor_request(&p->workers, request, take_message, p, &reason);
    if (outcome != PASS)
        set_verdict(p->finding, outcome, reason.message);
    json_decref(request);
    free(id);
    return verdict_of(p->finding) != UNSUPPORTED;
}

static void print_finding(const char *target, const json_t *finding) {
    text line = {0};
    text_add_printable(&line, target);
    text_printf(&line, "%*s ", (int)max_i64(32 - (int64_t)line.length, 0), "");
    if (verdict_of(finding) == PASS) {
        text_printf(&line, "%s  (confirmed on ", get_string(finding, "identified"));
        add_count(&line, get_integer(finding, "compared"));
        text_add(&line, " fresh outputs)");
    } else {
        text_printf(&line, "%s: ", verdict_of(finding) == WRONG ? "unknown" : get_string(finding, "verdict"));
        text_add_printable(&line, get_string(finding, "reason"));
    }
    const json_t *notes = json_object_get(finding, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        text_printf(&line, "\n%35s%s", "", json_string_value(json_array_get(notes, i)));
    puts(line.chars);
    text_free(&line);
}

static int probe(options *given) {
    for (size_t i = 0, named = given->arguments.count; named == 0 && i < COUNT_OF(default_targets); i++)
        strings_add(&given->arguments, default_targets[i]);
    qc_error error;
    test_case c;
    for (size_t i = 0; i < given->arguments.count; i++)
        if (!parse_probe_target(given->arguments.items[i], &c, &error)) {
            add_context(&error, "%.300s", given->arguments.items[i]);
            return complain(&error);
        }
    probing p = {.seed = given->has_seed ? (int64_t)(given->cases.seed & INT64_MAX) : time(NULL)};
    if (!start_backend(&p.workers, given, NULL, &error))
        return complain(&error);
    text line = {0};
    describe_backend(p.workers.hello, &line);
    printf("probing the %s Fresh inputs have --seed %" PRId64 ".\n", line.chars, p.seed);
    text_free(&line);
    tally counts = {0};
    for (size_t i = 0; i < given->arguments.count && parse_probe_target(given->arguments.items[i], &c, &error);
         i++) {
        p.finding = json_object();
        set_verdict(p.finding, UNSUPPORTED, "no setting of it is valid");
        offer_settings(&c, ask_worker, &p);
        print_finding(given->arguments.items[i], p.finding);
        tally_add(&counts, p.finding);
        json_decref(p.finding);
    }
    return conclude(&counts, supervisor_stop(&p.workers, &error) || !complain(&error));
}

const command probe_command = {
    "probe",
    "[CASE...] [OPTIONS]",
    "Measure a backend's rounding, scale rule and accumulator",
    "seed " BACKEND_OPTIONS,
    "It reads only the backend's outputs, and prints what fits them as keys that a case id accepts. Each finding\n"
    "is confirmed on fresh random inputs, whose seed is the time unless you give --seed. A target fails if no\n"
    "known setting fits it. A CASE, with no shape, takes the place of the usual targets.\n\n"
    "Examples:\n"
    "  quantcheck probe --backend ./mine.so\n"
    "  quantcheck probe --backend cublaslt gemm:a=e4m3 gemm:a=e4m3,promote=0\n",
    probe,
};
