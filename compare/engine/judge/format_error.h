/* What a recipe itself loses, apart from any fault of a kernel. */
#ifndef FORMAT_ERROR_H
#define FORMAT_ERROR_H

#include "ops/operands.h"
#include "system/json.h"

/* For a quantize case on ordinary data, adds sqnr_db and bits to the result. `want` holds the reference's outputs.
 */
void record_format_error(const test_case *c, const operands *want, json_t *result);

/* A short name for the case's recipe and what it overrides, such as "mx e2m1 rule=rceil". The caller frees it. */
char *scheme_name(const test_case *c);

#endif
