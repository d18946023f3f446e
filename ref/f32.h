/* The fp32 operations that recipes are written in, and operands that hold fp32. */
#ifndef QC_F32_H
#define QC_F32_H

#include <math.h>
#include <quantcheck/call.h>

#include "bits.h"

/* Unlike fmaxf and fminf, these keep a NaN. */
static inline float at_least(float value, float floor) {
    return value < floor ? floor : value;
}

static inline float at_most(float value, float ceiling) {
    return value > ceiling ? ceiling : value;
}

static inline float divide(qc_order order, float dividend, float divisor) {
    return order == QC_ORDER_DIVIDE ? dividend / divisor : dividend * (1 / divisor);
}

static inline uint32_t f32_code(float value) {
    return isnan(value) ? F32_NAN : bits_of(value);
}

/* f32 operands by flat index. A NaN is stored as 0x7FFFFFFF. */
float qc_load_f32(const qc_tensor *tensor, int64_t index);
void qc_store_f32(const qc_tensor *tensor, int64_t index, float value);

#endif
