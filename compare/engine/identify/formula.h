/* Finding the formula that a quantizer follows, from its inputs and the bytes that it stored. */
#ifndef IDENTIFY_FORMULA_H
#define IDENTIFY_FORMULA_H

#include "base/base.h"

/* The shortest formula that the search finds, from `block=` on, once the reference has reproduced every output
 * with it. The caller frees it. NULL if there is none, and `why` then says how far the search got.
 *
 * The tensors are dense. They include in.x and out.q, and may include out.scale, out.zero_point, out.global_scale,
 * in.scale, in.counts, and other inputs of one f32 each. Codes of an unknown format may be given as "u8" bytes, and
 * each reading of them is tried. */
char *identify_formula(const qc_operand *tensors, size_t count, qc_error *why);

/* Whether a formula that it found also gives the outputs among other tensors, of the same names and types. */
bool formula_gives(const char *formula, const qc_operand *tensors, size_t count, qc_error *why);

#endif
