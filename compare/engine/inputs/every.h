/* Exhaustive patterns. They take many tensors, so a case covers them all or names one with `chunk`. */
#ifndef EVERY_H
#define EVERY_H

#include "inputs/pattern.h"

/* Every code of the input type. */
int64_t every_value_chunks(const test_case *c, qc_error *error);
void every_value_codes(const canvas *on, int64_t row, int64_t col, int count, uint32_t *codes);

/* Every code with no sign bit. It uses every_value_codes. */
int64_t every_amax_chunks(const test_case *c, qc_error *error);

/* Every pair of a 16-bit amax and an element no larger. A row has one amax, which stands once in every 16 columns.
 */
int64_t every_pair_chunks(const test_case *c, qc_error *error);
void every_pair_codes(const canvas *on, int64_t row, int64_t col, int count, uint32_t *codes);

#endif
