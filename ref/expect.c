#include "expect.h"

#include <inttypes.h>

#include "bits.h"
#include "error.h"

qc_status qc_check_struct(const void *object, size_t size, size_t reserved_bytes, const char *name,
                          qc_error *error) {
    if (!object || *(const size_t *)object < size)
        return REFUSE(error, "%s is missing, or its size field is not set", name);
    for (size_t at = size - reserved_bytes; at < size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)object + at, sizeof word);
        if (word) {
            qc_describe(error, "%s sets a field that is newer than this library, or was not zeroed", name);
            return QC_UNSUPPORTED;
        }
    }
    return QC_OK;
}

qc_status qc_check_header(const qc_call *call, qc_error *error) {
    TRY(CHECK_STRUCT(call, "the call", error));
    return CHECK_STRUCT(call->recipe, "the recipe", error);
}

qc_status qc_check_tensor(const qc_tensor *tensor, const char *name, unsigned uses, enum density density,
                          qc_error *error) {
    TRY(CHECK_STRUCT(tensor, name, error));
    const qc_format *format = qc_format_find(tensor->type);
    if (!format || (uses && !(format->uses & uses)))
        return REFUSE(error, "%s cannot have the type '%s'", name, tensor->type ? tensor->type : "");
    int64_t count;
    int64_t span;
    if (tensor->rows < 0 || tensor->cols < 0 ||
        __builtin_mul_overflow(max_i64(tensor->rows, 1), max_i64(tensor->cols, 1), &count) ||
        count > QC_MAX_EXTENT || __builtin_mul_overflow(tensor->rows, tensor->stride, &span) ||
        span > QC_MAX_EXTENT)
        return REFUSE(error, "%s has a negative size, or takes more than 2^48 elements or bytes", name);
    int64_t row_bytes = qc_row_bytes(format, tensor->cols);
    if (tensor->stride < row_bytes || (density == DENSE && tensor->rows > 1 && tensor->stride != row_bytes))
        return REFUSE(error, "%s has rows of %" PRId64 " bytes and a stride of %" PRId64, name, row_bytes,
                      tensor->stride);
    if (!tensor->data && tensor->rows > 0 && tensor->cols > 0)
        return REFUSE(error, "%s has no data", name);
    return QC_OK;
}

qc_status qc_expect(const qc_tensor *tensor, const char *name, qc_tensor wanted, enum density density,
                    qc_error *error) {
    TRY(qc_check_tensor(tensor, name, 0, density, error));
    if (strcmp(tensor->type, wanted.type) != 0 || tensor->rows != wanted.rows || tensor->cols != wanted.cols)
        return REFUSE(error, "%s is %s [%" PRId64 ",%" PRId64 "], and must be %s [%" PRId64 ",%" PRId64 "]", name,
                      tensor->type, tensor->rows, tensor->cols, wanted.type, wanted.rows, wanted.cols);
    return QC_OK;
}

qc_tensor qc_matrix(const char *type, int64_t rows, int64_t cols) {
    return (qc_tensor){.type = type, .rows = rows, .cols = cols};
}
