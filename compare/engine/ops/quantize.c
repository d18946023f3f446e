#include "quantizer/coverage.h"
#include "quantizer/formula.h"
#include "quantizer/quantizer.h"

static bool infer_keys(test_case *c, const tensor_list *given, qc_error *error) {
    if (has_formula(c))
        return infer_formula_keys(c, given, error);
    const stored_tensor *history = find_tensor(given, "in.history");
    if (history && !case_has(c, "history")) {
        char *length = format_string("%" PRId64, history->elements);
        bool set = case_set(c, "history", length, error);
        free(length);
        if (!set)
            return false;
    }
    return infer_from_first_input(c, given, error) && infer_global(c, given, error);
}

static bool describe(const test_case *c, operands *set, qc_error *error) {
    return (has_formula(c) ? describe_formula : describe_quantizing)(c, set, error);
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    return (has_formula(c) ? generate_for_formula : generate_for_quantizing)(c, set, error);
}

static int count_reads(const test_case *c) {
    return (has_formula(c) ? count_formula_reads : count_amax_reads)(c);
}

static bool rows_are_independent(const test_case *c) {
    return (has_formula(c) ? formula_rows_are_independent : blocks_lie_in_rows)(c);
}

static bool mark_exempt(const test_case *c, const operands *set, const operand *output, bool lenient,
                        uint8_t *mask) {
    return has_formula(c) ? mark_rows_past_counts(c, set, output, mask)
                          : mark_undefined_codes(c, set, output, lenient, mask);
}

static bool judge(judgement *j, qc_error *error) {
    return (has_formula(j->c) ? judge_formula : judge_exactly)(j, error);
}

static void measure_error(const test_case *c, const operands *set, qc_result *result) {
    if (!has_formula(c) || formula_only_quantizes(c))
        measure_format_error(c, set, result);
}

static const explainer own_explainer = {guess_recipe_keys, .write_formula = write_quantizer_formula};

const op quantize_op = {
    .name = "quantize",
    .summary = "turns values into codes and scales",
    .keys = KEY_GROUPS({&recipe_keys}, {&formula_input_keys}, {&layout_keys}, {&data_keys, .except = "out"}),
    .first_input = "in.x",
    .element_uses = QC_USE_ELEMENT,
    .input_uses = QC_USE_INPUT,
    .default_input = "bf16",
    .default_shapes = "@edges",
    .describe = describe,
    .generate = generate,
    .infer_keys = infer_keys,
    .count_input_reads = count_reads,
    .rows_are_independent = rows_are_independent,
    .mark_exempt = mark_exempt,
    .judge = judge,
    .measure_error = measure_error,
    .cover = cover_codes,
    .explainer = &own_explainer,
    .identify = identify_quantizer,
    .identifies_afresh = true,
    .prober = &quantizer_prober,
};
