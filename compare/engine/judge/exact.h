/* Comparing outputs on every bit, padding included. */
#ifndef EXACT_H
#define EXACT_H

#include "base/result.h"
#include "cases/operands.h"

/* Someone else's outputs may use any NaN code, and any code where their library defines none. */
typedef enum leniency {
    STRICT,
    LENIENT
} leniency;

/* Compares the outputs that `got` has data for, and returns how many elements differ. Each output that differs is
 * added to `details`, unless that is NULL. */
int64_t count_mismatches(const test_case *c, const operands *want, const operands *got, leniency how,
                         qc_result *details);

/* A byte for each element of an output of `set`: 1 where it may hold anything. NULL if none may. Free it. */
uint8_t *exempt_mask(const test_case *c, const operands *set, const operand *output, leniency how);

/* Shows a code in hex and in decimal. */
void show_code(char *to, size_t size, const qc_format *format, uint32_t code);

/* How many elements were compared. */
int64_t count_compared(const operands *got);

/* A hash of every output's bytes, in hex. The caller frees it. */
char *digest_outputs(const operands *set);

#endif
