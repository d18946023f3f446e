/* Packing as a stage around the arithmetic, which sees logical matrices alone. The stage allocates those. */
#ifndef QC_PACKING_STAGE_H
#define QC_PACKING_STAGE_H

#include "packing/decoder.h"

/* Gives a dense tensor zeroed memory, which the caller frees. */
qc_status qc_allocate_tensor(qc_tensor *tensor, qc_error *error);

/* The op quantize, for a formula that has a packing. `quantize` gets the call without it. */
typedef qc_status (*qc_quantize_step)(const qc_call *call, const void *context, qc_error *error);
bool qc_packs_outputs(const qc_call *call);
qc_status qc_check_packed_call(const qc_call *call, qc_error *error);
qc_status qc_quantize_and_pack(const qc_call *call, qc_quantize_step quantize, const void *context,
                               qc_error *error);

/* The op dequantize, for a recipe that decodes by parts. */
typedef void (*qc_decode_step)(const qc_decoder *parts, const void *context);
qc_status qc_unpack_and_decode(const qc_call *call, qc_decode_step decode, const void *context, qc_error *error);

#endif
