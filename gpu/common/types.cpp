#include "common/types.h"

#include <cstring>

static const char *const type_names[] = {"f32",  "bf16", "f16",  "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "e2m3",
                                         "e3m2", "e2m1", "int8", "e8m0", "u8",   "i32",      "int4",     "uint4"};

Type type_named(const char *name) {
    int index = 0;
    while (index < static_cast<int>(Type::UNKNOWN) && !(name && strcmp(name, type_names[index]) == 0))
        index++;
    return static_cast<Type>(index);
}

qc_status require_tensor(const qc_tensor *tensor, const char *name, qc_error *error) {
    if (!tensor || tensor->size < sizeof *tensor)
        return report(QC_INVALID, error, "%s is missing, or its size field is not set", name);
    RETURN_UNLESS_OK(refuse_newer_fields(tensor, name, error));
    Type type = type_named(tensor->type);
    if (type == Type::UNKNOWN)
        return report(QC_UNSUPPORTED, error, "%s has a type with no GPU code", name);
    const int64_t most = INT64_C(1) << 48;
    if (tensor->rows < 0 || tensor->cols < 0 || tensor->rows > most || tensor->cols > most ||
        tensor->stride < divide_up(tensor->cols * storage_bits(type), 8) ||
        (tensor->rows > 0 && tensor->stride > most / tensor->rows))
        return report(QC_INVALID, error, "%s has a negative size, rows that overlap, or more than 2^48 bytes",
                      name);
    if (!is_aligned(tensor, (storage_bits(type) + 7) / 8))
        return report(QC_UNSUPPORTED, error, "%s is not aligned to its elements", name);
    return QC_OK;
}

qc_status require_shape(const qc_tensor *tensor, const char *name, Type type, int64_t rows, int64_t cols,
                        qc_error *error) {
    RETURN_UNLESS_OK(require_tensor(tensor, name, error));
    if (type_named(tensor->type) != type || tensor->rows != rows || tensor->cols != cols)
        return report(QC_INVALID, error, "%s is %s [%ld,%ld], and must be %s [%ld,%ld]", name, tensor->type,
                      tensor->rows, tensor->cols, type_names[static_cast<int>(type)], rows, cols);
    return QC_OK;
}

qc_status require_dense(const qc_tensor *tensor, const char *name, Type type, int64_t rows, int64_t cols,
                        qc_error *error) {
    RETURN_UNLESS_OK(require_shape(tensor, name, type, rows, cols, error));
    if (rows > 1 && tensor->stride != divide_up(cols * storage_bits(type), 8))
        return report(QC_INVALID, error, "%s must have no gaps between its rows", name);
    return QC_OK;
}
