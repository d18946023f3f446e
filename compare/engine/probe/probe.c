#include "probe/probe.h"

#include "cases/op.h"

static const struct {
    const char *name, *values;
} open_keys[] = {
    {"rounding", "nearest-even nearest-away nearest-zero toward-zero"},
    {"overflow", "saturate nonfinite"},
    {"rule", "floor rceil even ceil"},
    {"input", "f32 bf16 f16"},
    {"scaling", "none tensor"},
    {"promote", "default 0"},
    {"out", "f32 bf16"},
};

bool parse_probe_target(const char *id, test_case *target, qc_error *error) {
    if (!case_parse(id, target, error))
        return false;
    const prober *own = target->op->prober;
    if (!own || (own->takes && !own->takes(target)))
        return FAIL(error,
                    "probe takes a cast, a quantizer with a recipe, or a gemm with no block scales or epilogue");
    if (case_has(target, "shape") || case_has(target, "pattern"))
        return FAIL(error, "probe chooses the shapes and the patterns itself");
    if (!case_set(target, "shape", own->shape, error))
        return false;
    test_case finished = *target;
    return case_finish(&finished, error);
}

static bool offer_from(const test_case *c, size_t depth, bool (*ask)(const test_case *, void *), void *context) {
    test_case next = *c;
    if (depth == COUNT_OF(open_keys))
        return case_finish(&next, &(qc_error){0}) && ask(&next, context);
    const char *name = open_keys[depth].name;
    bool is_open = case_takes(c, name) && !case_has(c, name);
    strings values = split(is_open ? open_keys[depth].values : "default", ' ');
    bool answered = false;
    for (size_t i = 0; i < values.count && !answered; i++) {
        next = *c;
        if (same(values.items[i], "default") || case_set(&next, name, values.items[i], &(qc_error){0}))
            answered = offer_from(&next, depth + 1, ask, context);
    }
    strings_free(&values);
    return answered;
}

bool offer_settings(const test_case *target, bool (*ask)(const test_case *c, void *context), void *context) {
    return offer_from(target, 0, ask, context);
}

qc_result probe_case(const tester *by, const test_case *c, uint64_t fresh_seed) {
    qc_result finding = blank_result();
    finding.id = case_id(c);
    c->op->prober->run(by, c, fresh_seed, &finding);
    return finding;
}

bool take_sample(trial *t, const tester *by, const test_case *c, const char *pattern, uint64_t seed,
                 qc_result *finding) {
    test_case sampled = *c;
    sampled.pattern = pattern;
    sampled.recipe.seed = seed;
    bool taken =
        trial_begin(t, by, &sampled) && trial_make_inputs(t) && trial_prepare(t) && trial_execute(t, poisons[0]);
    if (!taken)
        give_verdict(finding, t->result.verdict, t->result.reason);
    return taken;
}

void end_sample(trial *t) {
    qc_result unused = trial_end(t);
    free_result(&unused);
}
