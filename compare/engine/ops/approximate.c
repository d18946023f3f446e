#include <quantcheck/approximate.h>

#include "explain/inquiry.h"
#include "inputs/keys.h"
#include "inputs/pattern.h"

typedef struct settings {
    const char *instruction;
} settings;

static const char *instruction_of(const test_case *c) {
    return ((const settings *)c->settings)->instruction;
}

static const char *instruction_name(const op *unused, size_t index) {
    (void)unused;
    return qc_instruction_at(index) ? qc_instruction_at(index)->name : NULL;
}

static const key keys[] = {
    {"instruction", &name_kind, SETTINGS_FIELD(settings, instruction), "as PTX names it; known for Hopper alone",
     .name_at = instruction_name, .always_shown = true},
};

static bool check_instruction(test_case *c, qc_error *error) {
    return instruction_of(c) || FAIL(error, "approximate needs an instruction, such as instruction=rcp.approx");
}

static const key_table instruction_keys = {keys, COUNT_OF(keys), check_instruction};

static bool describe(const test_case *c, operands *set, qc_error *error) {
    (void)error;
    ADD_OPERAND(set, in, x, ROLE_VALUES, "f32", case_rows(c), case_cols(c))->is_data = true;
    if (qc_instruction_find(instruction_of(c))->binary)
        ADD_OPERAND(set, in, y, ROLE_VALUES, "f32", case_rows(c), case_cols(c))->is_data = true;
    ADD_OPERAND(set, out, x, ROLE_VALUES, "f32", case_rows(c), case_cols(c))->is_data = true;
    return true;
}

/* It is the divisor that goes through the unit, so an exhaustive pattern fills that, under random dividends. */
static bool generate(const test_case *c, const operands *set, qc_error *error) {
    (void)error;
    const operand *x = main_input(c, set);
    const operand *y = find_operand(set, "in.y");
    bool is_exhaustive = pattern_find(c->pattern)->chunk_count != NULL;
    fill_values(c, &(y && is_exhaustive ? y : x)->tensor);
    test_case other = *c;
    other.recipe.seed = ~c->recipe.seed;
    other.pattern = is_exhaustive ? "bits" : same(c->pattern, "file") ? "normal" : c->pattern;
    if (y)
        fill_values(&other, &(is_exhaustive ? x : y)->tensor);
    return true;
}

static bool infer_keys(test_case *c, const tensor_list *given, qc_error *error) {
    const stored_tensor *x = required_tensor(given, "in.x", error);
    if (x)
        infer_shape(c, x);
    return x != NULL;
}

static void bind(const test_case *c, qc_call *call) {
    call->instruction = instruction_of(c);
}

static bool always(const test_case *c) {
    (void)c;
    return true;
}

static void guess_instructions(const inquiry *q, guesses *list) {
    bool divides = qc_instruction_find(instruction_of(q->c))->binary != NULL;
    for (size_t i = 0; qc_instruction_at(i); i++) {
        const qc_instruction *other = qc_instruction_at(i);
        if ((other->binary != NULL) == divides)
            guess_values(q->c, list, "operation-order", "instruction", other->name);
    }
}

static const explainer own_explainer = {guess_instructions};

const op approximate_op = {
    .name = "approximate",
    .summary = "runs one of NVIDIA's approximate instructions, which are known for Hopper alone",
    .keys = KEY_GROUPS({&instruction_keys}, {&data_keys, .except = "input out"}),
    .first_input = "in.x",
    .default_input = "f32",
    .default_shapes = "@few",
    .family = instruction_of,
    .describe = describe,
    .generate = generate,
    .infer_keys = infer_keys,
    .bind = bind,
    .rows_are_independent = always,
    .explainer = &own_explainer,
};
