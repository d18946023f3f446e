/* `probe`: what a backend's arithmetic is, from its outputs alone. */
#include <quantcheck/gemm.h>
#include <time.h>

#include "cases/op.h"
#include "cli/judging.h"
#include "cli/sources.h"
#include "probe/probe.h"
#include "report/describe.h"
#include "system/paths.h"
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
    "quantize:recipe=token",
    "quantize:recipe=block",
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

static bool write_sample(probing *p, const options *given, test_case *sample, qc_error *error) {
    /* The file must name some model, and the probe reads none. */
    if (sample->op->needs_declaring && !case_has(sample, "model"))
        case_set(sample, "model", QC_CUSTOM_MODEL, error);
    char *id = case_id(sample);
    json_t *request = json_pack("{sssssisi}", "job", "export", "case", id, "hex", given->hex, "inputs_only", 1);
    put_integer(request, "no_follow_ups", 1);
    put_path(request, "out", given->out);
    bool written = supervisor_request(&p->workers, request, take_message, p, error) == PASS &&
                   (verdict_of(p->finding) == PASS || FAIL(error, "%s", get_string(p->finding, "reason")));
    json_decref(request);
    free(id);
    return written;
}

static bool keep_first(const test_case *c, void *kept) {
    *(test_case *)kept = *c;
    return true;
}

static int write_questions(const options *given, const test_case *target, probing *p) {
    test_case c;
    if (given->arguments.count != 1 || !target->op->prober->sample_at || given->backend ||
        !offer_settings(target, keep_first, &c))
        return complain(&(qc_error){"--out takes one target, a gemm or a dot, and no --backend"});
    qc_error error;
    if (!make_folders(given->out, &error) || !start_backend(&p->workers, given, "reference", &error))
        return complain(&error);
    p->finding = json_object();
    bool written = true;
    size_t count = 0;
    for (test_case sample; written && c.op->prober->sample_at(&c, count, (uint64_t)p->seed, &sample); count++)
        written = write_sample(p, given, &sample, &error);
    json_decref(p->finding);
    supervisor_stop(&p->workers, &(qc_error){0});
    if (!written)
        return complain(&error);
    printf("wrote %zu cases into %s. Add out.d to each, and give the folder to `quantcheck probe`\n", count,
           given->out);
    return EXIT_PASSED;
}

static int read_answers(const options *given) {
    if (given->backend || given->out)
        return complain(&(qc_error){"files hold the outputs already, so they go with no --backend or --out"});
    qc_error error;
    json_t *sources = list_sources(given, "probe", &error);
    if (!sources)
        return complain(&error);
    json_t *request = json_pack("{ssso}", "job", "probe-files", "sources", sources);
    probing p = {.finding = json_object()};
    bool read = start_backend(&p.workers, given, "reference", &error) &&
                supervisor_request(&p.workers, request, take_message, &p, &error) == PASS &&
                (!*get_string(p.finding, "bad_input") || FAIL(&error, "%s", get_string(p.finding, "bad_input")));
    tally counts = {0};
    if (read) {
        print_finding(given->arguments.items[0], p.finding);
        tally_add(&counts, p.finding);
    }
    supervisor_stop(&p.workers, &(qc_error){0});
    json_decref(request);
    json_decref(p.finding);
    return read ? conclude(&counts, true) : complain(&error);
}

static bool names_files(const char *word) {
    return path_exists(word) && !op_find(word, &(qc_error){0});
}

static int probe(options *given) {
    if (given->arguments.count > 0 && names_files(given->arguments.items[0]))
        return read_answers(given);
    if (given->hex && !given->out)
        return complain(&(qc_error){"--hex needs --out"});
    for (size_t i = 0, named = given->arguments.count; named == 0 && i < COUNT_OF(default_targets); i++)
        strings_add(&given->arguments, default_targets[i]);
    qc_error error;
    test_case c;
    for (size_t i = 0; i < given->arguments.count; i++) {
        char **target = &given->arguments.items[i];
        if (given->cases.known.names.count)
            replace_string(target, with_definitions(&given->cases.known, *target));
        if (!check_same_definitions(&given->cases.known, *target, &error) ||
            !parse_probe_target(*target, &c, &error)) {
            add_context(&error, "%.300s", *target);
            return complain(&error);
        }
    }
    probing p = {.seed = given->has_seed ? (int64_t)(given->cases.seed & INT64_MAX) : time(NULL)};
    if (given->out)
        return write_questions(given, &c, &p);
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
    "[CASE... | DIR] [OPTIONS]",
    "Measure a backend's rounding, scale rule and accumulator",
    "recipes seed backend device threads timeout hex out ",
    "It reads only the backend's outputs, and prints what fits them as keys that a case id accepts. Each finding\n"
    "is confirmed on fresh random inputs, whose seed is the time unless you give --seed. A target fails if no\n"
    "known setting fits it. For a quantizer whose scales follow no E8M0 rule, the finding is a formula.\n"
    "A CASE, with no shape, takes the place of the usual targets.\n"
    "For an accumulator that no plug-in can reach, --out writes the inputs as `export` does. Add the outputs, and\n"
    "give the folder in place of a CASE.\n\n"
    "Examples:\n"
    "  quantcheck probe --backend ./mine.so\n"
    "  quantcheck probe --backend cublaslt gemm:a=e4m3 gemm:a=e4m3,promote=0\n"
    "  quantcheck probe dot:a=e4m3 --hex --out questions\n",
    probe,
};
