/* Reading and writing the codes of a tensor in host memory. */
#ifndef QUANTCHECK_TENSOR_H
#define QUANTCHECK_TENSOR_H

#include <quantcheck/format.h>

/* No tensor may hold more elements, or span more bytes, than this. */
#define QC_MAX_EXTENT (INT64_C(1) << 48)

QC_EXTERN int64_t qc_row_bytes(const qc_format *format, int64_t cols);
QC_EXTERN qc_tensor qc_dense_tensor(const qc_format *format, void *data, int64_t rows, int64_t cols);

/* `format` is the tensor's type, which the caller has already looked up. Nothing is checked. */
QC_EXTERN uint32_t qc_load(const qc_tensor *tensor, const qc_format *format, int64_t row, int64_t col);
QC_EXTERN void qc_store(const qc_tensor *tensor, const qc_format *format, int64_t row, int64_t col, uint32_t code);

#endif
