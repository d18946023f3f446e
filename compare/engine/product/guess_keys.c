/* Guesses about a product that a case id can spell. */
#include "product/product.h"

/* Only for a chip that is described by keys, where one of them is the likeliest thing to be wrong. */
static void guess_datapath(const test_case *c, guesses *list) {
    static const char *const keys[] = {"align",         "sum_rounding", "exponent", "grouping",  "join",
                                       "join_rounding", "c_at",         "sum_type", "zero_sign", "sum_overflow"};
    const qc_arithmetic *order = &product_of(c)->arithmetic;
    if (!qc_has_datapath(order) && !same(order->model, QC_CUSTOM_MODEL))
        return;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        guess_values(c, list, "accumulation", keys[i], NULL);
    guess_values(c, list, "accumulation", "G", "0 1 2 4 8 16");
    guess_values(c, list, "subnormal", "flush_inputs", NULL);
    guess_values(c, list, "subnormal", "flush_results", NULL);
    for (int bits = 7; order->datapath.align == QC_CUT_EXACT && bits <= 40; bits++)
        guess_setting(list, "accumulation", format_string("align=toward-zero,F=%d", bits));
}

static void guess_accumulator(const test_case *c, guesses *list) {
    guess_values(c, list, "accumulation", "model", NULL);
    guess_values(c, list, "accumulation", "promote", "0 16 32 64 128 256 512 1024");
    guess_values(c, list, "accumulation", "L", "1 2 4 8 16 32 64");
    guess_values(c, list, "accumulation", "split", "0 32 64 128 256 512 1024 2048 4096");
    guess_datapath(c, list);
    guess_values(c, list, "accumulation", "reduce", NULL);
    guess_values(c, list, "accumulation", "scale_at", NULL);
    for (size_t i = 0; product_of(c)->arithmetic.promote && qc_model_at(i); i++)
        guess_setting(list, "accumulation", format_string("model=%s,promote=0", qc_model_at(i)->name));
    for (int bits = 7; bits <= 26; bits++) {
        guess_setting(list, "accumulation", format_string("F=%d,P=%d", bits, (int)min_i64(bits, 23)));
        guess_setting(list, "accumulation", format_string("F=%d", bits));
        guess_setting(list, "accumulation", format_string("P=%d", bits));
    }
    guess_values(c, list, "operation-order", "alpha", NULL);
    guess_values(c, list, "operation-order", "chain_scale", NULL);
    if (product_of(c)->gemm.epilogue != QC_EPILOGUE_NONE) {
        guess_values(c, list, "epilogue", "addends", NULL);
        guess_values(c, list, "epilogue", "fused", NULL);
    }
}

void guess_product_keys(const inquiry *q, guesses *list) {
    const product *p = product_of(q->c);
    if (twin_format(p->a) && twin_format(p->b))
        guess_setting(list, "fnuz", format_string("a=%s,b=%s", twin_format(p->a), twin_format(p->b)));
    if (order_is_known(q->c))
        guess_accumulator(q->c, list);
}
