/* A case's operands in a backend's memory: with their strides, between guard bands, and poisoned. */
#ifndef STAGE_H
#define STAGE_H

#include "cases/operands.h"
#include "trial/backend.h"

/* What surrounds and underlies the operands. Two runs with different poison expose what a kernel leaves unwritten
 * and what it reads that it should not. */
typedef struct poison {
    uint8_t output;         /* outputs and their guards */
    uint8_t around_input;   /* inputs' guards, and the gaps between their rows */
    uint8_t layout_padding; /* inside swizzled inputs */
} poison;

extern const poison poisons[2];

typedef struct stage {
    const backend *on;
    operands set;               /* their data pointers are the backend's */
    const void *initial_output; /* on the host: what an output that works in place starts as */
    void *memory[MAX_OPERANDS];
    int64_t lead[MAX_OPERANDS]; /* the bytes before the first row */
} stage;

/* Of `shapes`, only an input that is overwritten needs its data. Close the stage whatever the status. */
qc_status stage_open(stage *staged, const backend *on, const test_case *c, const operands *shapes, qc_error *error);
void stage_close(stage *staged);

qc_status stage_upload_inputs(const stage *staged, const operands *host, poison with, qc_error *error);
qc_status stage_poison_outputs(const stage *staged, poison with, qc_error *error);

/* Reads the outputs into `host`, or compares the inputs with `host`'s. `damage` gets a sentence about the first
 * byte that changed and should not have. */
qc_status stage_download_outputs(const stage *staged, const operands *host, poison with, text *damage,
                                 qc_error *error);
qc_status stage_verify_inputs(const stage *staged, const operands *host, poison with, text *damage,
                              qc_error *error);

/* For streaming many chunks through one stage: dense outputs alone, with no copy on the host. The guards are left
 * for a last stage_download_outputs. */
qc_status stage_fetch_outputs(const stage *staged, const operands *host, poison next, qc_error *error);

#endif
