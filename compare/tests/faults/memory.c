/* Faults in where a kernel reads and writes, and in whether it returns. */
#include <signal.h>
#include <unistd.h>

#include "faults.h"

enum {
    COLUMN_MAJOR,
    UNSWIZZLED,
    LIVE_STRIDE,
    SKIPS_PADDING,
    PADS_WITH_ONE
};

static void place_scales(const qc_call *call, int variant) {
    const qc_recipe *recipe = call->recipe;
    const qc_tensor *out = call->out_scale;
    bool affected =
        variant == COLUMN_MAJOR ? !recipe->layout : is(recipe->layout, variant == LIVE_STRIDE ? "cdna4" : "128x4");
    if (!affected || recipe->method != QC_METHOD_RULE || recipe->direction != QC_ROWWISE) {
        run_rightly(call);
        return;
    }
    qc_tensor right = copy_tensor(out);
    qc_call changed = *call;
    changed.out_scale = &right;
    run_rightly(&changed);
    qc_placement p = qc_scale_placement(recipe, QC_ROWWISE, call->in_x->rows, call->in_x->cols);
    if (variant != SKIPS_PADDING)
        memset(out->data, variant == PADS_WITH_ONE ? 0x7F : 0, (size_t)(out->rows * out->cols));
    EACH_ELEMENT(&p) {
        int64_t from = qc_offset(&p, row, col);
        int64_t to = variant == COLUMN_MAJOR  ? col * p.rows + row
                     : variant == UNSWIZZLED  ? row * p.cols + col
                     : variant == LIVE_STRIDE ? from - row / 32 * 32 * (p.padded_cols - p.cols)
                                              : from;
        ((uint8_t *)out->data)[to] = ((uint8_t *)right.data)[from];
    }
    free(right.data);
}

/* Takes the row's low digit and its high digit in the wrong order. */
static void swap_row_digits(const qc_call *call, int unused) {
    (void)unused;
    run_rightly(call);
    const qc_tensor *out = call->out_scale;
    if (!is(call->recipe->layout, "128x4"))
        return;
    qc_tensor right = copy_tensor(out);
    EACH_ELEMENT(out) {
        int64_t r = col % 512 / 16 + col % 16 / 4 * 32;
        store(out, row, col / 512 * 512 + r * 4 + col % 4, load(&right, row, col));
    }
    free(right.data);
}

static void whole_tiles_only(const qc_call *call, int along_rows) {
    qc_tensor before = copy_tensor(call->out_q);
    run_rightly(call);
    EACH_ELEMENT(call->out_q) {
        if (along_rows ? row >= before.rows / 8 * 8 : col >= before.cols / 32 * 32)
            store(call->out_q, row, col, load(&before, row, col));
    }
    free(before.data);
}

static void store_whole_vectors(const qc_call *call, int unused) {
    (void)unused;
    run_rightly(call);
    const qc_tensor *q = call->out_q;
    if (q->rows > 0)
        memset((char *)q->data + (q->rows - 1) * q->stride + row_bytes(q), 0, -row_bytes(q) % 16);
}

static void use_input_as_scratch(const qc_call *call, int unused) {
    (void)unused;
    run_rightly(call);
    EACH_ELEMENT(call->in_x) {
        put(call->in_x, row, col, fabsf(get(call->in_x, row, col)));
    }
}

static void narrow_offsets(const qc_call *call, int of_outputs) {
    const qc_tensor *far = of_outputs ? call->out_q : call->in_x;
    qc_tensor near = copy_tensor(far);
    qc_call changed = *call;
    *(of_outputs ? &changed.out_q : &changed.in_x) = &near;
    for (int64_t row = 0; row < far->rows && !of_outputs; row++)
        memcpy((char *)near.data + row * near.stride, (char *)far->data + (uint32_t)(row * far->stride),
               row_bytes(far));
    run_rightly(&changed);
    for (int64_t row = 0; row < far->rows && of_outputs; row++)
        memcpy((char *)far->data + (uint32_t)(row * far->stride), (char *)near.data + row * near.stride,
               row_bytes(far));
    free(near.data);
}

static void stop(const qc_call *call, int hangs) {
    while (hangs && call->in_x->cols == 37 && is(call->recipe->element, "e4m3"))
        pause();
    if (!hangs && call->in_x->cols % 2 && is(call->recipe->element, "e2m1")) {
        /* A sanitizer would turn the signal into an exit status. */
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    run_rightly(call);
}

// clang-format off
const fault memory_faults[] = {
    {"scales-column-major", "layout", "quantize", "*recipe=mx,*66x160*", place_scales, COLUMN_MAJOR},
    {"scales-not-swizzled", "layout", "quantize", "*recipe=mx,*layout=128x4*", place_scales, UNSWIZZLED},
    {"live-stride", "layout", "quantize", "*recipe=mx,*layout=cdna4*", place_scales, LIVE_STRIDE},
    {"row-digits-swapped", "layout", "swizzle", "*layout=128x4*", swap_row_digits},
    {"padding-unwritten", "padding", "quantize", "*recipe=mx,*layout=128x4*", place_scales, SKIPS_PADDING},
    {"padding-holds-one", "padding", "quantize", "*recipe=mx,*layout=128x4*", place_scales, PADS_WITH_ONE},
    {"block-count-rounded-down", "ragged", "quantize", "*recipe=mx,*9x131*", whole_tiles_only, 0},
    {"last-rows-skipped", "ragged", "cast", "*nearest-even*ties", whole_tiles_only, 1},
    {"unmasked-store", "out-of-bounds", "cast", "*3x37*", store_whole_vectors},
    {"input-as-scratch", "out-of-bounds", "cast", "*3x37*", use_input_as_scratch},
    {"32-bit-input-offset", "index-overflow", "quantize", "*3x64*", narrow_offsets, 0},
    {"32-bit-output-offset", "index-overflow", "quantize", "*3x64*", narrow_offsets, 1},
    {"crashes", "crash", "cast", "*3x37*", stop, 0},
    {"hangs", "timeout", "cast", "*3x37*", stop, 1},
    {NULL},
};
// clang-format on
