/* The tables of Hopper's special-function unit. */
#ifndef QC_COEFFICIENTS_H
#define QC_COEFFICIENTS_H

#include <stdint.h>

/* An argument's top bits choose a segment, and this many more give a position t in it. */
#define POSITION_BITS 17

/* c0 + c1 t + c2 t^2, with POSITION_BITS below the result's last place. */
typedef struct qc_segment {
    int64_t c0;
    int32_t c1, c2;
} qc_segment;

/* The roots have 64 segments for even exponents, and then 64 for odd ones. */
extern const qc_segment qc_rcp_segments[128], qc_rsqrt_segments[128], qc_sqrt_segments[128], qc_ex2_segments[64];

#endif
