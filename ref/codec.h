/* The parts of the encoder that the rest of the reference needs. */
#ifndef QC_CODEC_H
#define QC_CODEC_H

#include <quantcheck/format.h>

/* Whether rounding c-cast has no defined answer for this value. */
bool qc_c_cast_is_undefined(const qc_format *format, float value);

#endif
