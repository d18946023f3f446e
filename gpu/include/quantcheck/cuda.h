/* quantcheck's GPU kernels, on device pointers and a stream.
 *
 * A call is the one that the reference takes (see <quantcheck/call.h>), with every operand's data in device memory.
 * Nothing here allocates or synchronises, so every launch can be captured in a CUDA graph. `error` may be NULL. */
#ifndef QUANTCHECK_CUDA_H
#define QUANTCHECK_CUDA_H

#include <quantcheck/backend.h>

struct CUstream_st; /* cudaStream_t points to this */

/* Checks the call, and gives the size of the scratch memory that it needs. Needs no GPU, and reads no data.
 * A GEMM needs more if the rows of a factor are not aligned to 16 bytes, so ask with the pointers that will run. */
QC_EXTERN qc_status qc_cuda_workspace_bytes(const qc_call *call, size_t *bytes, qc_error *error);

/* Enqueues `call->op` on the current device. The workspace is aligned to 256 bytes and may hold anything.
 *
 * grouped-gemm leaves a status word, an int32_t, at the start of the workspace: 0, or 1 + the index of the first
 * group that overruns a buffer or has a size outside 0..2^29. That group and the later ones are not touched. With
 * in_counts or in_row_groups it is 1 + the index of the first entry that is out of range, and nothing is computed.
 */
QC_EXTERN qc_status qc_cuda_launch(const qc_call *call, void *workspace, size_t workspace_bytes,
                                   struct CUstream_st *stream, qc_error *error);

/* Names the kernel that a dot, gemm or grouped-gemm gets on a GPU of this compute capability (90 for Hopper, 0 for
 * the current device), and writes its order of operations to `declaration->arithmetic` unless that is NULL. Needs
 * no GPU. A call whose arithmetic names a model gets exactly that order, or QC_UNSUPPORTED. */
QC_EXTERN qc_status qc_cuda_describe(const qc_call *call, int capability, qc_declaration *declaration,
                                     qc_error *error);

#endif
