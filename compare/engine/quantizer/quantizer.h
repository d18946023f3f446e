/* What the ops with a recipe share. */
#ifndef QUANTIZER_H
#define QUANTIZER_H

#include "explain/inquiry.h"
#include "inputs/keys.h"
#include "probe/probe.h"

extern const key_table recipe_keys;

/* The scales of the case's data in one direction. The recipe must be valid. */
#define ADD_SCALES(set, side, field, c, direction)                                                                 \
    add_scales(set, #side "." #field, offsetof(qc_call, side##_##field), c, direction)
operand *add_scales(operands *set, const char *name, size_t slot, const test_case *c, qc_direction direction);

/* With `decoding`, a dynamic global scale is an input. */
void add_global_scale(operands *set, const test_case *c, bool decoding);

/* Everything that quantizing writes, and the state that it reads besides the data. */
bool add_quantizer_operands(operands *set, const test_case *c, qc_error *error);

/* Fills the global scale or divisor, where the case has one. */
void generate_global_scale(const test_case *c, const operands *set);

/* The `describe` and `generate` of quantizing, which the ops that start from codes use to make them. */
bool describe_quantizing(const test_case *c, operands *set, qc_error *error);
bool generate_for_quantizing(const test_case *c, const operands *set, qc_error *error);

/* Runs the reference's quantizer, with `recipe`, on f32 values in the case's pattern and shape. The result is a
 * quantize case's operands. Free both sides of them. */
bool quantize_pattern(const test_case *c, const qc_recipe *recipe, operands *result, qc_error *error);

/* Copies an operand of `from` to one of the same size in `to`, if both exist. */
void copy_operand(const operands *from, const char *from_name, const operands *to, const char *to_name);

/* For descriptors. */
bool infer_global(test_case *c, const tensor_list *given, qc_error *error);
bool values_stand_alone(const test_case *c); /* so rows are independent, in an op with no blocks */
bool blocks_lie_in_rows(const test_case *c);
int count_amax_reads(const test_case *c);
bool mark_undefined_codes(const test_case *c, const operands *set, const operand *output, bool lenient,
                          uint8_t *mask);

/* On ordinary data, what the recipe itself loses, apart from any fault of a kernel. */
void measure_format_error(const test_case *c, const operands *set, qc_result *result);

void guess_recipe_keys(const inquiry *q, guesses *list);
void guess_decoding(const inquiry *q, guesses *list);
bool write_quantizer_formula(const test_case *c, bool second_direction, char *written);
bool write_scale_formula(const test_case *c, bool second_direction, char *written);
bool write_decoding_formula(const test_case *c, bool second_direction, char *written);
bool write_cast_formula(const test_case *c, bool second_direction, char *written);

bool identify_quantizer(const char *id, const tensor_list *given, qc_result *result, qc_error *error);

/* Whether `probe_formula` takes the case. */
bool has_plain_formula(const test_case *c);
void probe_formula(const tester *by, const test_case *c, uint64_t fresh_seed, qc_result *finding);

extern const prober cast_prober, rule_prober, quantizer_prober;

#endif
