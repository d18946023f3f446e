// Recognising a formula. The GPU code evaluates no text: it has kernels for some built-in formulas, and knows them
// by a fingerprint.
#pragma once

#include <cstdint>

#include "common/status.h"

struct FormulaText {
    int64_t block_rows, block_cols;
    // Of all that follows the block. Spacing, comments and the spelling of numbers leave it the same. It is 0 if
    // the text starts with no block.
    uint64_t fingerprint;
};

FormulaText read_formula(const char *text);

// A recipe that has a formula must repeat its block.
qc_status require_stated_block(const qc_recipe *recipe, qc_error *error);
