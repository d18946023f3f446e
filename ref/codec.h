/* The parts of the encoder that the rest of the reference needs. */
#ifndef QC_CODEC_H
#define QC_CODEC_H

#include <quantcheck/format.h>

/* The largest magnitude that a value of this sign can be given, counted in codes. */
uint32_t qc_largest_magnitude(const qc_format *format, qc_rounding rounding, bool negative);

/* The code of a finite value's magnitude, as if the format's exponent had no upper end. */
uint32_t qc_unbounded_magnitude(const qc_format *format, float value, qc_rounding rounding, uint32_t noise);

/* The element as a cast writes it. */
qc_format qc_cast_format(const qc_recipe *recipe);

/* Whether rounding c-cast has no defined answer for this value. */
bool qc_c_cast_is_undefined(const qc_format *format, float value);

#endif
