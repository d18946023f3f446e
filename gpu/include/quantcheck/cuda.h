/* quantcheck's GPU kernels, on device pointers and a stream.
 *
 * A call is the one that the reference takes (see <quantcheck/call.h>), with every operand's data in device memory.
 * Nothing here allocates or synchronises, so every launch can be captured in a CUDA graph. `error` may be NULL. */
#ifndef QUANTCHECK_CUDA_H
#define QUANTCHECK_CUDA_H

#include <quantcheck/call.h>

struct CUstream_st; /* cudaStream_t points to this */

/* Checks the call, and gives the size of the scratch memory that it needs. Needs no GPU, and reads no data. */
QC_EXTERN qc_status qc_cuda_workspace_bytes(const qc_call *call, size_t *bytes, qc_error *error);

/* Enqueues `call->op` on the current device. The workspace is aligned to 256 bytes and may hold anything. */
QC_EXTERN qc_status qc_cuda_launch(const qc_call *call, void *workspace, size_t workspace_bytes,
                                   struct CUstream_st *stream, qc_error *error);

#endif
