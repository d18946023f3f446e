/* Faults in packing and unpacking 4-bit integers. */
#include "faults.h"

static uint32_t nibble(uint32_t word, int index) {
    return word >> 4 * index & 0xF;
}

/* Shifting the word left before each value is added leaves the first value at the top. */
static void pack_by_shifting(const qc_call *call, int variant) {
    (void)variant;
    run_rightly(call);
    EACH_ELEMENT(call->out_q) {
        uint32_t word = 0;
        for (int i = 0; i < 8; i++)
            word = word << 4 | nibble(load(call->out_q, row, col), i);
        store(call->out_q, row, col, word);
    }
}

/* A kernel that was written for GPTQ's plain order, with AWQ's shapes. */
static void unpack_in_order(const qc_call *call, int variant) {
    (void)variant;
    if (!is(call->recipe->name, "awq")) {
        run_rightly(call);
        return;
    }
    EACH_ELEMENT(call->out_x) {
        int64_t group = row / call->recipe->block_cols;
        int code = (int)nibble(load(call->in_q, row, col / 8), (int)(col % 8));
        int zero_point = (int)nibble(load(call->in_zero_point, group, col / 8), (int)(col % 8));
        put(call->out_x, row, col, (float)(code - zero_point) * get(call->in_scale, group, col));
    }
}

// clang-format off
const fault weight_faults[] = {
    {"int4-first-nibble-highest", "nibble-order", "quantize", "*recipe=ct-int4*66x160*normal", pack_by_shifting},
    {"awq-nibbles-in-order", "nibble-order", "dequantize", "*recipe=awq,*34x160*wide", unpack_in_order},
    {NULL},
};
// clang-format on
