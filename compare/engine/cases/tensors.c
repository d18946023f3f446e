#include "cases/tensors.h"

/* A format's own dtype comes before any other that reads as it. */
static const struct {
    const char *name;
    int bits;
    const char *format;
} dtypes[] = {
    {"F32", 32, "f32"},
    {"BF16", 16, "bf16"},
    {"F16", 16, "f16"},
    {"F8_E4M3", 8, "e4m3"},
    {"F8_E5M2", 8, "e5m2"},
    {"F8_E4M3FNUZ", 8, "e4m3fnuz"},
    {"F8_E5M2FNUZ", 8, "e5m2fnuz"},
    {"F8_E8M0", 8, "e8m0"},
    {"F4", 4, "e2m1"},
    {"I8", 8, "int8"},
    {"U8", 8, "u8"},
    {"F64", 64, "f32"},
    {"F6_E2M3", 6},
    {"F6_E3M2", 6},
    {"BOOL", 8},
    {"I16", 16},
    {"U16", 16},
    {"I32", 32, "i32"},
    {"U32", 32},
    {"I64", 64},
    {"U64", 64},
    {"C64", 64},
};

bool set_dtype(stored_tensor *tensor, const char *dtype, qc_error *error) {
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (same(dtypes[i].name, dtype)) {
            tensor->dtype = dtypes[i].name;
            tensor->bits = dtypes[i].bits;
            tensor->format = qc_format_find(dtypes[i].format);
            tensor->elements = 1;
            return true;
        }
    return FAIL(error, "unknown dtype '%.40s'", dtype);
}

const char *dtype_of(const qc_format *format) {
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (same(dtypes[i].format, format->name))
            return dtypes[i].name;
    return "U8";
}

bool add_dimension(stored_tensor *tensor, int64_t size, qc_error *error) {
    qc_shape *shape = &tensor->shape;
    if (shape->rank == QC_MAX_RANK)
        return FAIL(error, "it has more than %d dimensions", QC_MAX_RANK);
    shape->dims[shape->rank++] = size;
    int64_t bound = 1;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 0 || __builtin_mul_overflow(bound, max_i64(shape->dims[i], 1), &bound) ||
            bound > QC_MAX_EXTENT)
            return FAIL(error, "its shape is negative, or has more than 2^48 elements");
    tensor->elements *= size;
    return true;
}

qc_shape stored_shape(const stored_tensor *tensor) {
    return tensor->shape.rank ? tensor->shape : (qc_shape){1, {1}};
}

const stored_tensor *find_tensor(const tensor_list *list, const char *name) {
    for (size_t i = 0; i < list->count; i++)
        if (same(list->items[i].name, name))
            return &list->items[i];
    return NULL;
}
