/* The bins of a cast, and of a recipe with E8M0 scales along its rows. */
#ifndef QUANTIZER_COVERAGE_H
#define QUANTIZER_COVERAGE_H

#include "judge/coverage.h"

/* For descriptors. */
void cover_codes(const test_case *c, const operands *solved, bin_set *reached);

#endif
