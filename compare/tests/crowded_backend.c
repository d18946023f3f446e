/* A plug-in with memory of its own, which refuses the first allocation of a run. The file `refused` marks that. */
#include <fcntl.h>
#include <quantcheck/backend.h>
#include <quantcheck/reference.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static qc_status allocate(void *state, size_t bytes, void **memory, qc_error *error) {
    (void)state;
    snprintf(error->message, sizeof error->message, "the device is full");
    int mark = open("refused", O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (mark >= 0)
        close(mark);
    *memory = mark >= 0 ? NULL : malloc(bytes);
    return *memory ? QC_OK : QC_UNSUPPORTED;
}

static void release(void *state, void *memory) {
    (void)state;
    free(memory);
}

static qc_status copy(void *state, void *to, const void *from, size_t bytes, qc_error *error) {
    (void)state, (void)error;
    memcpy(to, from, bytes);
    return QC_OK;
}

static qc_status run(void *state, const qc_call *call, qc_error *error) {
    (void)state;
    return qc_run(call, error);
}

const qc_backend quantcheck_backend = {
    QC_BACKEND_SIZES,   .name = "crowded", .run = run,       .allocate = allocate,
    .release = release, .upload = copy,    .download = copy,
};
