/* The operands that every op with a recipe shares. */
#ifndef QUANTIZED_H
#define QUANTIZED_H

#include "ops/op.h"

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

/* Runs the reference's quantizer, with `recipe`, on f32 values in the case's pattern and shape. The result is a
 * quantize case's operands. Free both sides of them. */
bool quantize_pattern(const test_case *c, const qc_recipe *recipe, operands *result, qc_error *error);

/* Copies an operand of `from` to one of the same size in `to`, if both exist. */
void copy_operand(const operands *from, const char *from_name, const operands *to, const char *to_name);

#endif
