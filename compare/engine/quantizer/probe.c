/* A cast's rounding, overflow and subnormals, and the E8M0 rule: every setting is tried against the outputs. */
#include <math.h>
#include <quantcheck/fast.h>

#include "quantizer/quantizer.h"

#define MOST_SETTINGS 128

enum subnormals {
    KEPT,
    RESULTS_FLUSHED,
    FLUSHED_BEFORE_ROUNDING,
    INPUTS_FLUSHED,
    SUBNORMAL_WAYS
};

typedef struct setting {
    qc_recipe recipe;
    int subnormals;
    bool fits;
} setting;

typedef struct field {
    setting settings[MOST_SETTINGS];
    size_t count;
    bool (*fits)(const setting *s, const trial *t);
} field;

static bool is_subnormal(const qc_format *format, float value) {
    return qc_encoding_traits_of(format->encoding)->is_float && fabsf(value) < ldexpf(1, 1 - format->bias);
}

static bool cast_fits(const setting *s, const trial *t) {
    const operand *x = main_input(&t->c, &t->got);
    const operand *q = main_output(&t->got);
    for (int64_t i = 0; i < element_count(x); i++) {
        float value = value_of(x, i);
        bool flushed = (s->subnormals == INPUTS_FLUSHED && is_subnormal(x->format, value)) ||
                       (s->subnormals == FLUSHED_BEFORE_ROUNDING && is_subnormal(q->format, value));
        float due = qc_decode(q->format, qc_encode(q->format, flushed ? 0 : value, s->recipe.rounding,
                                                   s->recipe.overflow, qc_noise(t->c.recipe.seed, (uint64_t)i)));
        due = s->subnormals == RESULTS_FLUSHED && is_subnormal(q->format, due) ? 0 : due;
        if (!isnan(value) && due != value_of(q, i) && !(isnan(due) && isnan(value_of(q, i))))
            return false;
    }
    return true;
}

static bool rule_fits(const setting *s, const trial *t) {
    test_case c = t->c;
    c.recipe.rule = s->recipe.rule;
    qc_call call = bind_call(&c, &t->want);
    const operand *due = find_operand(&t->want, "out.scale");
    return qc_fast_run(&call, qc_best_isa(), NULL) == QC_OK &&
           parallel_equal(due->tensor.data, find_operand(&t->got, "out.scale")->tensor.data, operand_bytes(due));
}

static setting *first_fit(field *f) {
    for (size_t i = 0; i < f->count; i++)
        if (f->settings[i].fits)
            return &f->settings[i];
    return NULL;
}

/* Returns how many outputs it tried, or 0 if the backend did not give them. */
static int64_t eliminate(field *f, const tester *by, const test_case *c, const char *patterns, uint64_t seed,
                         qc_result *finding) {
    strings names = split(patterns, ' ');
    int64_t tried = 0;
    for (size_t p = 0; p < names.count && finding->verdict == PASS; p++) {
        trial t;
        bool taken = take_sample(&t, by, c, names.items[p], seed, finding);
        for (size_t i = 0; taken && i < f->count; i++)
            f->settings[i].fits = f->settings[i].fits && f->fits(&f->settings[i], &t);
        tried += taken ? element_count(output_with(&t.got, ROLE_SCALES) ? output_with(&t.got, ROLE_SCALES)
                                                                        : main_output(&t.got))
                       : 0;
        end_sample(&t);
    }
    strings_free(&names);
    return finding->verdict == PASS ? tried : 0;
}

/* The setting that the first inputs pick, if it also holds on fresh ones. */
static const setting *settle(field *f, const tester *by, const test_case *c, const char *patterns,
                             uint64_t fresh_seed, qc_result *finding) {
    if (!eliminate(f, by, c, patterns, 0, finding))
        return NULL;
    const setting *chosen = first_fit(f);
    int64_t confirmed = chosen ? eliminate(f, by, c, patterns, fresh_seed, finding) : 0;
    if (finding->verdict == PASS && !(chosen && chosen->fits))
        give_verdict(finding, WRONG,
                     chosen ? "the setting that fitted failed on fresh inputs"
                            : "no known setting gives these outputs");
    finding->compared = confirmed;
    return finding->verdict == PASS ? chosen : NULL;
}

static void probe_cast(const tester *by, const test_case *c, uint64_t fresh_seed, qc_result *finding) {
    static const char *const ways[] = {"subnormals are kept", "subnormal results are flushed to zero",
                                       "values below the least normal result are flushed to zero",
                                       "subnormal inputs are flushed to zero"};
    field f = {.fits = cast_fits};
    for (int way = 0; way < SUBNORMAL_WAYS; way++)
        for (qc_overflow overflow = 0; find_key(c->op, "overflow").key->choices[overflow]; overflow++)
            for (qc_rounding rounding = 0; qc_rounding_traits_of(rounding); rounding++)
                f.settings[f.count++] = (setting){{.rounding = rounding, .overflow = overflow}, way, true};
    const setting *found = settle(&f, by, c, "ties bits inf subnormal normal", fresh_seed, finding);
    if (!found)
        return;
    finding->identified =
        format_string("rounding=%s,overflow=%s", find_key(c->op, "rounding").key->choices[found->recipe.rounding],
                      find_key(c->op, "overflow").key->choices[found->recipe.overflow]);
    if (qc_encoding_traits_of(qc_format_find(c->recipe.element)->encoding)->is_float)
        strings_add(&finding->notes, ways[found->subnormals]);
}

static void probe_rule(const tester *by, const test_case *c, uint64_t fresh_seed, qc_result *finding) {
    const char *const *names = find_key(c->op, "rule").key->choices;
    field f = {.fits = rule_fits};
    for (; names[f.count]; f.count++)
        f.settings[f.count] = (setting){{.rule = (qc_rule)f.count}, KEPT, true};
    const setting *found = settle(&f, by, c, "steps wide", fresh_seed, finding);
    if (!found)
        return;
    finding->identified = format_string("rule=%s", names[found->recipe.rule]);
    for (size_t i = 0; i < f.count; i++)
        if (f.settings[i].fits && &f.settings[i] != found)
            strings_take(&finding->notes, format_string("the same as rule=%s", names[i]));
}

static bool has_rule(const test_case *c) {
    return c->recipe.method == QC_METHOD_RULE;
}

static bool is_probed(const test_case *c) {
    return has_rule(c) || has_plain_formula(c);
}

/* A rule's name says more than its formula, so the rules are tried first. */
static void probe_quantizer(const tester *by, const test_case *c, uint64_t fresh_seed, qc_result *finding) {
    if (has_rule(c))
        probe_rule(by, c, fresh_seed, finding);
    if (!has_plain_formula(c) || (has_rule(c) && finding->verdict != WRONG))
        return;
    finding->verdict = PASS;
    replace_string(&finding->reason, NULL);
    probe_formula(by, c, fresh_seed, finding);
}

const prober quantizer_prober = {is_probed, "256x256", probe_quantizer};
const prober cast_prober = {NULL, "256x256", probe_cast};
const prober rule_prober = {has_rule, "256x256", probe_rule};
