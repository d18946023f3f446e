/* Checks of each op's operands, made before anything is written. */
#ifndef QC_OPERANDS_H
#define QC_OPERANDS_H

#include <quantcheck/reference.h>

qc_status qc_check_cast_call(const qc_call *call, qc_error *error);
qc_status qc_check_scale_call(const qc_call *call, qc_error *error);
qc_status qc_check_quantize_call(const qc_call *call, qc_error *error);
qc_status qc_check_transcode_call(const qc_call *call, qc_error *error);
qc_status qc_check_dequantize_call(const qc_call *call, qc_error *error);
qc_status qc_check_approximate_call(const qc_call *call, qc_error *error);

/* Also fits the layout to one batch. */
qc_status qc_check_swizzle_call(const qc_call *call, bool inverse, qc_placement *placement, qc_error *error);

#endif
