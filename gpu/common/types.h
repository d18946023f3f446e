// The tensor types that the GPU code knows, and checks of operands' shapes.
#pragma once

#include <cstdint>

#include "common/status.h"

enum class Type {
    F32,
    BF16,
    F16,
    E4M3,
    E5M2,
    E4M3FNUZ,
    E5M2FNUZ,
    E2M3,
    E3M2,
    E2M1,
    INT8,
    E8M0,
    U8,
    I32,
    INT4,
    UINT4,
    UNKNOWN
};

Type type_named(const char *name);

inline bool is_wide(Type type) {
    return type <= Type::F16;
}

inline bool is_element(Type type) {
    return type >= Type::E4M3 && type <= Type::INT8;
}

__host__ __device__ inline int storage_bits(Type type) {
    bool nibble = type == Type::E2M1 || type == Type::INT4 || type == Type::UINT4;
    return type == Type::F32 || type == Type::I32 ? 32 : type <= Type::F16 ? 16 : nibble ? 4 : 8;
}

__host__ __device__ inline int64_t divide_up(int64_t count, int64_t by) {
    return (count + by - 1) / by;
}

__host__ __device__ inline int64_t pad_to(int64_t count, int64_t multiple) {
    return divide_up(count, multiple) * multiple;
}

// The exponent of a power of two, else -1.
inline int exact_log2(int64_t value) {
    return value > 0 && (value & (value - 1)) == 0 ? __builtin_ctzll(static_cast<uint64_t>(value)) : -1;
}

// The tensor exists, has a known type, and its rows fit its stride and are aligned to its elements.
qc_status require_tensor(const qc_tensor *tensor, const char *name, qc_error *error);
qc_status require_shape(const qc_tensor *tensor, const char *name, Type type, int64_t rows, int64_t cols,
                        qc_error *error);
qc_status require_dense(const qc_tensor *tensor, const char *name, Type type, int64_t rows, int64_t cols,
                        qc_error *error);

inline bool is_aligned(const qc_tensor *tensor, int bytes) {
    return reinterpret_cast<uintptr_t>(tensor->data) % bytes == 0 &&
           (tensor->rows <= 1 || tensor->stride % bytes == 0);
}
