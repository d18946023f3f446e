#include <quantcheck/tensor.h>

#include "f32.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors and their files are little-endian");

int64_t qc_row_bytes(const qc_format *format, int64_t cols) {
    return ceil_div(cols * qc_format_storage_bits(format), 8);
}

qc_tensor qc_dense_tensor(const qc_format *format, void *data, int64_t rows, int64_t cols) {
    return (qc_tensor){sizeof(qc_tensor), format->name, data, rows, cols, qc_row_bytes(format, cols)};
}

uint32_t qc_load(const qc_tensor *tensor, const qc_format *format, int64_t row, int64_t col) {
    const uint8_t *bytes = (const uint8_t *)tensor->data + row * tensor->stride;
    int width = qc_format_storage_bits(format) / 8;
    if (width == 0)
        return bytes[col / 2] >> (col % 2 * 4) & 0xF;
    uint32_t code = 0;
    for (int i = 0; i < width; i++)
        code |= (uint32_t)bytes[col * width + i] << (8 * i);
    return code;
}

void qc_store(const qc_tensor *tensor, const qc_format *format, int64_t row, int64_t col, uint32_t code) {
    uint8_t *bytes = (uint8_t *)tensor->data + row * tensor->stride;
    int width = qc_format_storage_bits(format) / 8;
    if (width == 0) {
        uint8_t *pair = &bytes[col / 2];
        if (col % 2)
            *pair = (uint8_t)((*pair & 0x0F) | code << 4);
        else
            *pair = (uint8_t)((col + 1 < tensor->cols ? *pair & 0xF0 : 0) | code);
    }
    for (int i = 0; i < width; i++)
        bytes[col * width + i] = (uint8_t)(code >> (8 * i));
}

float qc_load_f32(const qc_tensor *tensor, int64_t index) {
    float value;
    memcpy(&value, (const char *)tensor->data + index * (int64_t)sizeof value, sizeof value);
    return value;
}

void qc_store_f32(const qc_tensor *tensor, int64_t index, float value) {
    uint32_t code = f32_code(value);
    memcpy((char *)tensor->data + index * (int64_t)sizeof code, &code, sizeof code);
}
