/* The functions of libquantcheck-cuda as they were released. A changed type conflicts, and one that is gone fails
 * the link. */
#include <quantcheck/cuda.h>

qc_status qc_cuda_workspace_bytes(const qc_call *, size_t *, qc_error *);
qc_status qc_cuda_launch(const qc_call *, void *, size_t, struct CUstream_st *, qc_error *);
qc_status qc_cuda_describe(const qc_call *, int, qc_declaration *, qc_error *);

int main(void) {
    size_t bytes;
    return qc_cuda_workspace_bytes(NULL, &bytes, NULL) != QC_INVALID ||
           qc_cuda_launch(NULL, NULL, 0, NULL, NULL) != QC_INVALID ||
           qc_cuda_describe(NULL, 90, NULL, NULL) != QC_INVALID;
}
