#include "cases/elements.h"

int64_t element_count(const operand *item) {
    return item->tensor.rows * item->tensor.cols;
}

uint32_t code_of(const operand *item, int64_t index) {
    return qc_load(&item->tensor, item->format, index / item->tensor.cols, index % item->tensor.cols);
}

void put_code_at(const operand *item, int64_t index, uint32_t code) {
    qc_store(&item->tensor, item->format, index / item->tensor.cols, index % item->tensor.cols, code);
}

float value_of(const operand *item, int64_t index) {
    return qc_decode(item->format, code_of(item, index));
}

uint32_t nearest_code(const qc_format *format, float value) {
    return qc_encode(format, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0);
}

float rounded_to(const qc_format *format, float value) {
    return qc_decode(format, nearest_code(format, value));
}
