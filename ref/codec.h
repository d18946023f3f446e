/* The parts of the encoder that the rest of the reference needs. */
#ifndef QC_CODEC_H
#define QC_CODEC_H

#include <quantcheck/format.h>

/* What a cast makes of a NaN. */
uint32_t qc_nan_code(const qc_format *format);

/* What `overflow=nonfinite` makes of a value beyond the format's range. */
uint32_t qc_nonfinite_code(const qc_format *format, bool negative);

/* Whether rounding c-cast has no defined answer for this value. */
bool qc_c_cast_is_undefined(const qc_format *format, float value);

#endif
