#include "quantizer/quantizer.h"

static bool infer_keys(test_case *c, const tensor_list *given, qc_error *error) {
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

static const explainer own_explainer = {guess_recipe_keys, guess_quantizer_faults, codes_suit_stored_scales};

const op quantize_op = {
    .name = "quantize",
    .summary = "turns values into codes and scales",
    .keys = KEY_GROUPS({&recipe_keys}, {&layout_keys}, {&data_keys, .except = "out"}),
    .first_input = "in.x",
    .element_uses = QC_USE_ELEMENT,
    .input_uses = QC_USE_INPUT,
    .default_input = "bf16",
    .default_shapes = "@edges",
    .describe = describe_quantizing,
    .generate = generate_for_quantizing,
    .infer_keys = infer_keys,
    .count_input_reads = count_amax_reads,
    .rows_are_independent = blocks_lie_in_rows,
    .mark_exempt = mark_undefined_codes,
    .measure_error = measure_format_error,
    .explainer = &own_explainer,
    .identify = identify_recipe,
    .prober = &rule_prober,
};
