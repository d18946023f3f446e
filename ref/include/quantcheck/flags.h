/* The exceptions that a cast signals, after IEEE 754. */
#ifndef QUANTCHECK_FLAGS_H
#define QUANTCHECK_FLAGS_H

#include <quantcheck/format.h>

enum {
    QC_FLAG_INEXACT = 1,
    QC_FLAG_UNDERFLOW = 2, /* inexact, and tiny after rounding. An integer never underflows */
    QC_FLAG_OVERFLOW = 4,  /* a finite value rounds beyond the range, whatever it then becomes. It is inexact too */
    QC_FLAG_INVALID = 8, /* a signalling NaN; a NaN or an Inf that does not stay one; a negative value into E8M0 */
    QC_FLAG_UNDERFLOW_BEFORE = 16, /* inexact, and tiny before rounding */
};

/* Those of qc_encode into `to`, for this code of f32, bf16 or f16. */
QC_EXTERN unsigned qc_cast_flags(const qc_format *from, uint32_t code, const qc_format *to, qc_rounding rounding,
                                 qc_overflow overflow, uint32_t noise);

#endif
