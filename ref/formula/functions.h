/* The notation's functions and conversions, for the rest of the reference. */
#ifndef QC_FORMULA_FUNCTIONS_H
#define QC_FORMULA_FUNCTIONS_H

#include <quantcheck/formula.h>

#include "bits.h"

static inline qc_function_kind qc_kind_of(const qc_node *node) {
    return qc_function_traits_of(node->function)->kind;
}

static inline int qc_arity_of(const qc_node *node) {
    return qc_function_traits_of(node->function)->arity;
}

/* Marks `root` and the nodes that it depends on. */
void qc_mark_sources(const qc_formula *formula, int root, bool past_reductions, bool *marks);

/* How often in.x's columns are halved for an operand. One that is the same along a row follows out.q. */
int qc_symbol_halvings(const qc_formula *formula, const qc_symbol *symbol);

/* Half a unit in the last place of a number with this many mantissa bits, from 0 to 22. */
static inline uint32_t qc_pow2_carry(float mantissa_bits) {
    return (1U << (F32_FRACTION_BITS - 1)) >> (mantissa_bits > 0 && mantissa_bits < 32 ? (int)mantissa_bits : 0);
}

/* The ends of an integer format's range. False for a floating-point format. */
bool qc_integer_range(const qc_format *format, double *lowest, double *highest);

/* What overflow does where a conversion does not say. A NULL format is T. */
qc_overflow qc_usual_overflow(const qc_format *format);

/* The value that a conversion gives. */
float qc_convert(const qc_node *conversion, const qc_format *input_type, float value, uint32_t noise);

/* The code of a value that the format holds, and back. */
uint32_t qc_code_of(const qc_format *format, float value);
float qc_value_of(const qc_format *format, uint32_t code);

#endif
