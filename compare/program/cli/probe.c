/* `probe`: what a backend's arithmetic is, from its outputs alone. */
#include <time.h>

#include "cli/judging.h"
#include "ops/op.h"
#include "report/describe.h"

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

/* A backend that takes only its own settings must be asked with them, so each of these is tried in turn. */
typedef struct open_key {
    const char *name, *values;
} open_key;

static const open_key open_keys[] = {
    {"rounding", "nearest-even nearest-away nearest-zero toward-zero"},
    {"overflow", "saturate nonfinite"},
    {"rule", "floor rceil even ceil"},
    {"input", "f32 bf16 f16"},
    {"scaling", "none tensor"},
    {"promote", "default 0"},
    {"out", "f32 bf16"},
};

typedef struct prober {
    supervisor boss;
    int64_t seed;
    json_t *finding;
} prober;

static void take_message(json_t *message, void *context) {
    json_object_update(((prober *)context)->finding, message);
}

static void ask(prober *p, const test_case *c) {
    char *id = case_id(c);
    json_t *request = json_pack("{sssssI}", "job", "probe", "case", id, "seed", (json_int_t)p->seed);
    qc_error reason;
    json_object_clear(p->finding);
    verdict outcome = supervisor_request(&p->boss, request, take_message, p, &reason);
    if (outcome != PASS)
        set_verdict(p->finding, outcome, reason.message);
    json_decref(request);
    free(id);
}

static void ask_until_supported(prober *p, const test_case *c, size_t depth) {
    test_case finished = *c;
    if (depth == COUNT_OF(open_keys)) {
        if (case_finish(&finished, &(qc_error){0}))
            ask(p, &finished);
        return;
    }
    const char *name = open_keys[depth].name;
    bool is_open = op_has_key(c->op, name) && !case_has(c, name);
    strings values = split(is_open ? open_keys[depth].values : "default", ' ');
    for (size_t i = 0; i < values.count && verdict_of(p->finding) == UNSUPPORTED; i++) {
        test_case next = *c;
        if (same(values.items[i], "default") || case_set(&next, name, values.items[i], &(qc_error){0}))
            ask_until_supported(p, &next, depth + 1);
    }
    strings_free(&values);
}

static bool parse_target(const char *id, test_case *c, qc_error *error) {
    if (!case_parse(id, c, error))
        return false;
    if (c->op != &cast_op && !(c->op == &gemm_op && c->gemm.scaling <= QC_SCALING_ROW && !c->gemm.epilogue) &&
        !((c->op == &quantize_op || c->op == &scale_op) && c->recipe.method == QC_METHOD_RULE))
        return FAIL(error,
                    "probe takes a cast, a recipe with E8M0 scales, or a gemm with no block scales or epilogue");
    if (case_has(c, "shape") || case_has(c, "pattern"))
        return FAIL(error, "probe chooses the shapes and the patterns itself");
    if (!case_set(c, "shape", c->op == &gemm_op ? "16x32x64" : "256x256", error))
        return false;
    test_case finished = *c;
    return case_finish(&finished, error);
}

static void print_finding(const char *target, const json_t *finding) {
    text line = {0};
    text_add_printable(&line, target);
    text_printf(&line, "%*s ", (int)max_i64(32 - (int64_t)line.length, 0), "");
    if (verdict_of(finding) == PASS) {
        text_printf(&line, "%s  (confirmed on ", get_string(finding, "keys"));
        add_count(&line, get_integer(finding, "confirmed"));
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
        if (!parse_target(given->arguments.items[i], &c, &error)) {
            add_context(&error, "%.300s", given->arguments.items[i]);
            return complain(&error);
        }
    prober p = {.seed = given->has_seed ? (int64_t)(given->cases.seed & INT64_MAX) : time(NULL)};
    if (!start_backend(&p.boss, given, NULL, &error))
        return complain(&error);
    text line = {0};
    describe_backend(p.boss.hello, &line);
    printf("probing the %s Fresh inputs have --seed %" PRId64 ".\n", line.chars, p.seed);
    text_free(&line);
    tally counts = {0};
    for (size_t i = 0; i < given->arguments.count && parse_target(given->arguments.items[i], &c, &error); i++) {
        p.finding = json_object();
        set_verdict(p.finding, UNSUPPORTED, "no setting of it is valid");
        ask_until_supported(&p, &c, 0);
        print_finding(given->arguments.items[i], p.finding);
        tally_add(&counts, p.finding);
        json_decref(p.finding);
    }
    return conclude(&counts, supervisor_stop(&p.boss, &error) || !complain(&error));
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
