/* The text that Verilog's $readmemh reads and $writememh writes: one element's code a word, row-major. */
#ifndef HEX_H
#define HEX_H

#include "cases/operands.h"

bool hex_write(const char *path, const operand *item, qc_error *error);

/* Fills the operand's data. The file must give every element once. */
bool hex_read(const char *path, const operand *item, qc_error *error);

#endif
