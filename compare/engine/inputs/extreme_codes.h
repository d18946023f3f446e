/* GEMM inputs from the ends of their formats' ranges, paired and scaled so that the outputs are ordinary numbers.
 */
#ifndef EXTREME_CODES_H
#define EXTREME_CODES_H

#include "inputs/factor_canvas.h"

/* These fill the elements and the scales, after clear_factors. */
void paint_low_codes(const qc_call *call, uint32_t seed);
void paint_high_codes(const qc_call *call, uint32_t seed);

/* Makes one scale NaN in every fourth row of scales, on each side that has more than one such row. */
void plant_nan_scales(const qc_call *call, uint32_t seed);

#endif
