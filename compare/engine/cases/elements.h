/* An operand's elements, by their flat index. */
#ifndef ELEMENTS_H
#define ELEMENTS_H

#include "cases/operands.h"

int64_t element_count(const operand *item);
uint32_t code_of(const operand *item, int64_t index);
void put_code_at(const operand *item, int64_t index, uint32_t code);
float value_of(const operand *item, int64_t index);

/* Rounds to nearest-even, and overflows as IEEE 754 does. */
uint32_t nearest_code(const qc_format *format, float value);
float rounded_to(const qc_format *format, float value);

#endif
