/* Cases whose recipe is a formula. */
#ifndef QUANTIZER_FORMULA_H
#define QUANTIZER_FORMULA_H

#include <quantcheck/formula.h>

#include "cases/op.h"
#include "judge/judge.h"

typedef struct formula_settings {
    int32_t has_counts;
    const char *weight; /* the type of in.weight; NULL for that of in.x */
} formula_settings;

static inline const formula_settings *formula_settings_of(const test_case *c) {
    return (const formula_settings *)c->settings;
}

static inline bool has_formula(const test_case *c) {
    return c->recipe.method == QC_METHOD_FORMULA;
}

/* The case must have a formula. */
void parse_formula_of(const test_case *c, qc_formula *formula);

/* The keys `recipe` and `formula`, for their table. */
extern const key_kind recipe_kind, formula_kind;
const char *recipe_name(const op *o, size_t index);
bool take_recipe(test_case *c, qc_error *error);
bool take_formula(test_case *c, qc_error *error);
bool finish_formula(test_case *c, qc_error *error);

/* The keys that describe a formula's inputs. */
extern const key_table formula_input_keys;

/* For the descriptor of quantize. */
bool describe_formula(const test_case *c, operands *set, qc_error *error);
bool generate_for_formula(const test_case *c, const operands *set, qc_error *error);
bool infer_formula_keys(test_case *c, const tensor_list *given, qc_error *error);
bool formula_rows_are_independent(const test_case *c);
int count_formula_reads(const test_case *c);
bool mark_rows_past_counts(const test_case *c, const operands *set, const operand *output, uint8_t *mask);
bool judge_formula(judgement *j, qc_error *error);

/* False for a row of in.x past its expert's count. */
bool row_is_counted(const test_case *c, const operands *set, int64_t row);

/* Whether out.q and its scales stand for in.x itself, so that decoding them measures a loss. */
bool formula_only_quantizes(const test_case *c);

/* The conversion or function that rounds the elements, or -1; and the largest value that it gives. */
int find_rounding(const qc_formula *formula);
float largest_element(const qc_formula *formula);

/* The node before any clamps that it passes through. */
int unclamped(const qc_formula *formula, int node);
bool is_clamp(qc_function f);

int64_t codes_per_row(const test_case *c, const qc_formula *formula);

/* A node's values as f32, for each element of out.q, or NULL. The caller frees them. */
float *evaluate_node(const test_case *c, const operands *set, const qc_formula *formula, int node);

/* Each moves the values of in.x, which a pattern has filled, to where the formula decides something. */
void spread_scales(const test_case *c, const operands *set);
void move_to_ties(const test_case *c, const operands *set, const qc_formula *formula);
void move_to_edges(const test_case *c, const operands *set, const qc_formula *formula);

#endif
