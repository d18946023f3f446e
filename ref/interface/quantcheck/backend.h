/* What a backend offers to the harness. A module exports one symbol, `quantcheck_backend`. */
#ifndef QUANTCHECK_BACKEND_H
#define QUANTCHECK_BACKEND_H

#include <quantcheck/call.h>

/* What results record about the machine under test. The harness zeroes it first. */
typedef struct qc_device {
    size_t size;
    char name[128];
    char driver[128];
    char libraries[256];
    int64_t cache_bytes; /* the last-level cache, which benchmarks must rotate past */
    uint64_t reserved[32];
} qc_device;

/* What a backend says of a GEMM before it runs. */
typedef struct qc_declaration {
    size_t size;
    qc_arithmetic *arithmetic; /* arrives as the case asks for it, and is overwritten with what the kernel does */
    char kernel[128];
    int64_t emulated;           /* nonzero if the hardware has no such scaling of its own */
    int64_t needs_zero_padding; /* nonzero if the kernel may read the padding of its inputs' scales */
    uint64_t reserved[15];
} qc_declaration;

/* The one struct that grows at its end. The harness reads `size` bytes of it, and takes the rest as zero. */
typedef struct qc_backend {
    /* Filled in by QC_BACKEND_SIZES: how much of each struct this header names. A call that sets a later field is
     * never sent. New ops, formats, layouts and values of enums are sent, so `supports` must refuse what it does
     * not know. */
    size_t size, call_size, recipe_size, tensor_size, gemm_size, arithmetic_size;

    const char *name;
    const char *summary;

    /* Nonzero promises the reference's own NaN codes, and its answers where a library leaves them undefined.
     * With zero, all NaN codes are equal and undefined elements are exempt. */
    int64_t strict;

    /* Optional. `*state` is passed to every other function. */
    qc_status (*open)(int device_index, void **state, qc_device *device, qc_error *error);
    void (*close)(void *state);

    /* Optional. QC_OK, or QC_UNSUPPORTED with a reason. Operands have their shapes but no data yet.
     * A benchmark also asks a device for the op "ceiling": read in_x, write out_q if there is one, compute nothing.
     */
    qc_status (*supports)(void *state, const qc_call *call, qc_error *reason);

    /* Optional, for GEMM ops, on the same operands. The case is unsupported if it names a key that the declaration
     * contradicts. With no model from either, the outputs are judged as bounded. */
    qc_status (*declare)(void *state, const qc_call *call, qc_declaration *declaration, qc_error *reason);

    /* Writes every byte of every output, and returns when the work is done. */
    qc_status (*run)(void *state, const qc_call *call, qc_error *error);

    /* Optional, all four or none. Without them, operands lie in host memory. */
    qc_status (*allocate)(void *state, size_t bytes, void **memory, qc_error *error);
    void (*release)(void *state, void *memory);
    qc_status (*upload)(void *state, void *to, const void *from, size_t bytes, qc_error *error);
    qc_status (*download)(void *state, void *to, const void *from, size_t bytes, qc_error *error);

    /* Optional, for speed: sets device memory without an upload; page-locks host memory, or unlocks it. */
    qc_status (*fill)(void *state, void *to, uint8_t byte, size_t bytes, qc_error *error);
    qc_status (*pin)(void *state, void *host, size_t bytes, int pinned, qc_error *error);

    /* Optional. Each of the `samples` entries of `seconds` gets the time to run all the calls once, in order.
     * Without it, the harness times `run` by the host's clock. */
    qc_status (*time)(void *state, const qc_call *const *calls, size_t count, double *seconds, size_t samples,
                      qc_error *error);
} qc_backend;

#define QC_BACKEND_SIZES                                                                                           \
    .size = sizeof(qc_backend), .call_size = offsetof(qc_call, reserved),                                          \
    .recipe_size = offsetof(qc_recipe, reserved), .tensor_size = offsetof(qc_tensor, reserved),                    \
    .gemm_size = offsetof(qc_gemm, reserved), .arithmetic_size = offsetof(qc_arithmetic, reserved)

QC_EXTERN const qc_backend quantcheck_backend;

/* What a library for `--step` exports: a qc_block_step. A plug-in may export it too, or be such a library alone. */
QC_EXTERN float quantcheck_block_step(const qc_factor *a, const qc_factor *b, int count, float c);

#endif
