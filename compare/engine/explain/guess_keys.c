/* Guesses that a case id can spell. */
#include <stdio.h>

#include "cases/keys.h"
#include "explain/inquiry.h"
#include "judge/judge.h"
#include "ops/product.h"

static bool takes_key(const test_case *c, const char *name) {
    const key *k = key_find(name);
    return op_has_key(c->op, name) && (!k->applies || k->applies(c)) && (!k->is_arithmetic || order_is_known(c));
}

/* `values` are separated by spaces. NULL means all that the key has. */
static void vary(const test_case *c, guesses *list, const char *class_name, const char *name, const char *values) {
    if (!takes_key(c, name))
        return;
    strings choices = values ? split(values, ' ') : key_values(key_find(name), c->op);
    char *own = case_value(c, name);
    for (size_t i = 0; i < choices.count; i++) {
        if (same(choices.items[i], own))
            continue;
        guess *g = add_guess(list, class_name, "these bytes match %s=%s, and the case says %s", name,
                             choices.items[i], own);
        snprintf(g->keys, sizeof g->keys, "%s=%s", name, choices.items[i]);
    }
    free(own);
    strings_free(&choices);
}

static void add_setting(guesses *list, const char *class_name, char *keys) {
    guess *g = add_guess(list, class_name, "these bytes match %s", keys);
    snprintf(g->keys, sizeof g->keys, "%s", keys);
    free(keys);
}

static const char *twin_format(const char *name) {
    static const char *const twins[] = {"e4m3", "e4m3fnuz", "e5m2", "e5m2fnuz"};
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (same(twins[i], name))
            return twins[i ^ 1];
    return NULL;
}

static void guess_encoding(const test_case *c, guesses *list) {
    const char *const formats[][2] = {
        {"element", c->recipe.element}, {"input", c->input}, {"a", c->a}, {"b", c->b}};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (twin_format(formats[i][1]) && !c->op->moves_bits)
            vary(c, list, "fnuz", formats[i][0], twin_format(formats[i][1]));
    if (c->op->is_product && twin_format(c->a) && twin_format(c->b))
        add_setting(list, "fnuz", format_string("a=%s,b=%s", twin_format(c->a), twin_format(c->b)));
    if (!starts_with(c->recipe.element, "e4m3") || c->op == &dequantize_op)
        return;
    /* Under floor and ceil, a limit only shifts the exponent, as another rule would. */
    if (c->recipe.method != QC_METHOD_RULE || c->recipe.rule == QC_RULE_RCEIL || c->recipe.rule >= QC_RULE_UP)
        vary(c, list, "fnuz", "limit", "224 240 448");
}

static void guess_scaling(const test_case *c, guesses *list) {
    vary(c, list, "scale-rule", "rule", NULL);
    vary(c, list, "scale-rule", "pow2", NULL);
    vary(c, list, "rounding", "rounding", NULL);
    vary(c, list, "rounding", "scale_rounding", NULL);
    vary(c, list, "overflow", "overflow", NULL);
    vary(c, list, "special", "nan", NULL);
    vary(c, list, "special", "zero_scale", "0 1");
    vary(c, list, "operation-order", "scale_order", NULL);
    vary(c, list, "operation-order", "element_order", NULL);
    if (takes_key(c, "scale_order") && takes_key(c, "element_order"))
        add_setting(list, "operation-order",
                    format_string("scale_order=%s,element_order=%s",
                                  c->recipe.scale_order ? "reciprocal" : "divide",
                                  c->recipe.element_order ? "reciprocal" : "divide"));
    if (c->recipe.method >= QC_METHOD_NV_TE)
        vary(c, list, "operation-order", "method", "nv-te nv-torchao nv-aiter nv-flashinfer");
    vary(c, list, "scale-rule", "amax", NULL);
}

static void guess_accumulator(const test_case *c, guesses *list) {
    vary(c, list, "accumulation", "model", NULL);
    vary(c, list, "accumulation", "promote", "0 16 32 64 128 256 512 1024");
    vary(c, list, "accumulation", "L", "1 2 4 8 16 32 64");
    vary(c, list, "accumulation", "split", "0 32 64 128 256 512 1024 2048 4096");
    vary(c, list, "accumulation", "reduce", NULL);
    vary(c, list, "accumulation", "scale_at", NULL);
    for (size_t i = 0; c->arithmetic.promote && qc_model_at(i); i++)
        add_setting(list, "accumulation", format_string("model=%s,promote=0", qc_model_at(i)->name));
    for (int bits = 7; bits <= 26; bits++) {
        add_setting(list, "accumulation", format_string("F=%d,P=%d", bits, (int)min_i64(bits, 23)));
        add_setting(list, "accumulation", format_string("F=%d", bits));
        add_setting(list, "accumulation", format_string("P=%d", bits));
    }
    vary(c, list, "operation-order", "alpha", NULL);
    if (c->gemm.epilogue != QC_EPILOGUE_NONE) {
        vary(c, list, "epilogue", "addends", NULL);
        vary(c, list, "epilogue", "fused", NULL);
    }
}

void guess_keys(const inquiry *q, guesses *list) {
    guess_encoding(q->c, list);
    if (q->c->op->is_product && order_is_known(q->c))
        guess_accumulator(q->c, list);
    else if (!q->c->op->is_product && q->c->op != &dequantize_op)
        guess_scaling(q->c, list);
}
