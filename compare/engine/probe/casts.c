/* A cast's rounding, overflow and subnormals, and the E8M0 rule: every setting is tried against the outputs. */
#include <math.h>
#include <quantcheck/fast.h>

#include "cases/keys.h"
#include "explain/blocks.h"
#include "ops/op.h"
#include "probe/probe.h"

#define MOST_SETTINGS 64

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
    return format->encoding <= QC_ENCODING_FINITE && fabsf(value) < ldexpf(1, 1 - format->bias);
}

static bool cast_fits(const setting *s, const trial *t) {
    const operand *x = &t->got.items[0];
    const operand *q = &t->got.items[1];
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
static int64_t eliminate(field *f, const worker *by, const test_case *c, const char *patterns, uint64_t seed,
                         json_t *finding) {
    strings names = split(patterns, ' ');
    int64_t tried = 0;
    for (size_t p = 0; p < names.count && verdict_of(finding) == PASS; p++) {
        trial t;
        bool taken = take_sample(&t, by, c, names.items[p], seed, finding);
        for (size_t i = 0; taken && i < f->count; i++)
            f->settings[i].fits = f->settings[i].fits && f->fits(&f->settings[i], &t);
        tried += taken ? element_count(&t.got.items[t.got.count - 1]) : 0;
        json_decref(trial_end(&t));
    }
    strings_free(&names);
    return verdict_of(finding) == PASS ? tried : 0;
}

/* The setting that the first inputs pick, if it also holds on fresh ones. */
static const setting *settle(field *f, const worker *by, const test_case *c, const char *patterns,
                             uint64_t fresh_seed, json_t *finding) {
    if (!eliminate(f, by, c, patterns, 0, finding))
        return NULL;
    const setting *chosen = first_fit(f);
    int64_t confirmed = chosen ? eliminate(f, by, c, patterns, fresh_seed, finding) : 0;
    if (verdict_of(finding) == PASS && !(chosen && chosen->fits))
        set_verdict(finding, WRONG,
                    chosen ? "the setting that fitted failed on fresh inputs"
                           : "no known setting gives these outputs");
    put_integer(finding, "confirmed", confirmed);
    return verdict_of(finding) == PASS ? chosen : NULL;
}

void probe_cast(const worker *by, const test_case *c, uint64_t fresh_seed, json_t *finding) {
    static const char *const ways[] = {"subnormals are kept", "subnormal results are flushed to zero",
                                       "values below the least normal result are flushed to zero",
                                       "subnormal inputs are flushed to zero"};
    field f = {.fits = cast_fits};
    for (int way = 0; way < SUBNORMAL_WAYS; way++)
        for (qc_overflow overflow = 0; overflow <= QC_OVERFLOW_NONFINITE; overflow++)
            for (qc_rounding rounding = 0; rounding <= QC_ROUND_C_CAST; rounding++)
                f.settings[f.count++] = (setting){{.rounding = rounding, .overflow = overflow}, way, true};
    const setting *found = settle(&f, by, c, "ties bits inf subnormal normal", fresh_seed, finding);
    if (!found)
        return;
    char *keys = format_string("rounding=%s,overflow=%s", key_find("rounding")->choices[found->recipe.rounding],
                               key_find("overflow")->choices[found->recipe.overflow]);
    put_string(finding, "keys", keys);
    free(keys);
    if (qc_format_find(c->recipe.element)->encoding <= QC_ENCODING_FINITE)
        add_finding_note(finding, "", ways[found->subnormals]);
}

void probe_rule(const worker *by, const test_case *c, uint64_t fresh_seed, json_t *finding) {
    const char *const *names = key_find("rule")->choices;
    field f = {.fits = rule_fits};
    for (; names[f.count]; f.count++)
        f.settings[f.count] = (setting){{.rule = (qc_rule)f.count}, KEPT, true};
    const setting *found = settle(&f, by, c, "steps wide", fresh_seed, finding);
    if (!found)
        return;
    char *keys = format_string("rule=%s", names[found->recipe.rule]);
    put_string(finding, "keys", keys);
    free(keys);
    for (size_t i = 0; i < f.count; i++)
        if (f.settings[i].fits && &f.settings[i] != found)
            add_finding_note(finding, "the same as rule=", names[i]);
}
