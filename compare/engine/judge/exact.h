/* The exact judge: every bit of every output, padding included. */
#ifndef EXACT_H
#define EXACT_H

#include "ops/operands.h"
#include "system/json.h"

#define SHOWN_MISMATCHES 5

/* Someone else's outputs may use any NaN code, and any code where their library defines none. */
typedef enum leniency {
    STRICT,
    LENIENT
} leniency;

/* Compares the outputs that `got` has data for, and returns how many elements differ. With `details`, it adds an
 * entry to that array for each output that differs, with the first few elements. */
int64_t count_mismatches(const test_case *c, const operands *want, const operands *got, leniency how,
                         json_t *details);

/* Shows a code in hex and in decimal. */
void put_code(json_t *sample, const char *key, const qc_format *format, uint32_t code);

/* How many elements were compared. */
int64_t count_compared(const operands *got);

/* A hash of every output's bytes, in hex. The caller frees it. */
char *digest_outputs(const operands *set);

#endif
