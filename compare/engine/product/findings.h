/* Between a product's case and the judges of its call: which keys bind, and what goes into the result. */
#ifndef FINDINGS_H
#define FINDINGS_H

#include "bound/unnamed.h"
#include "product/product.h"

/* Those that the id or the declaration gave; all of them if the order is known. */
named_keys keys_named_in(const test_case *c);

/* Whether the output has 16 bits, and no key says in what split-K holds its sums. */
bool may_have_narrow_partials(const test_case *c);

/* The case with this arithmetic, and with the keys that spell it. */
test_case pinned_case(const test_case *c, const qc_arithmetic *order);

/* Writes the id that pins the match, and the keys of its alternatives. */
void report_match(const test_case *c, const product_match *match, qc_result *result);

/* Makes the result `wrong` if some outputs are impossible, and returns whether they are. */
bool report_impossible(const operands *got, const inspection *seen, qc_result *result);

/* The verdict that a bound gives, whichever it is. */
void report_bound(const judgement *j, const product_finding *found);

#endif
