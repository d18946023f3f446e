/* A plug-in that runs the reference, then plants the fault that the variable FAULT names. Only tensors of three
 * rows get it, so one run can hold both good and bad cases. */
#include <locale.h>
#include <quantcheck/backend.h>
#include <quantcheck/reference.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool plants(const qc_call *call, const char *fault) {
    const char *chosen = getenv("FAULT");
    return call->in_x && call->in_x->rows == 3 && chosen && strcmp(chosen, fault) == 0;
}

/* A grandchild in a session of its own, which holds the worker's socket. The file `daemon` gets its pid. */
static void leave_a_daemon(void) {
    if (access("daemon", F_OK) != 0 && fork() == 0) {
        setsid();
        if (fork() == 0) {
            FILE *file = fopen("pid", "w");
            if (file && fprintf(file, "%ld", (long)getpid()) > 0 && fclose(file) == 0)
                rename("pid", "daemon");
        }
        sleep(100);
        _exit(0);
    }
    while (access("daemon", F_OK) != 0)
        usleep(1000);
}

static qc_status supports(void *state, const qc_call *call, qc_error *reason) {
    (void)state;
    snprintf(reason->message, sizeof reason->message, "three rows are too many");
    return plants(call, "unsupported") ? QC_UNSUPPORTED : QC_OK;
}

static qc_status run(void *state, const qc_call *call, qc_error *error) {
    (void)state;
    if (plants(call, "setlocale"))
        setlocale(LC_NUMERIC, "");
    if (plants(call, "fork-crash") || plants(call, "fork-hang") || plants(call, "fork"))
        leave_a_daemon();
    if (plants(call, "crash") || plants(call, "fork-crash")) {
        /* A sanitizer would turn the signal into an exit status. */
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    while (plants(call, "hang") || plants(call, "fork-hang"))
        pause();
    if (plants(call, "error")) {
        snprintf(error->message, sizeof error->message, "the device is on fire");
        return QC_FAILED;
    }
    if (!call->in_x || call->in_x->rows != 3)
        return qc_run(call, error);

    uint8_t *codes = call->out_q->data;
    uint8_t *target = codes + call->out_q->stride + 2;
    uint8_t before = *target;
    qc_status status = qc_run(call, error);
    if (plants(call, "bit"))
        *target ^= 1;
    if (plants(call, "rare-bit") && memcmp(call->in_x->data, "\x00\xC0", 2) == 0)
        *target ^= 1;
    if (plants(call, "unwritten"))
        *target = before;
    if (plants(call, "overrun"))
        codes[3 * call->out_q->stride] = 0;
    if (plants(call, "underrun"))
        codes[-1] = 0;
    if (plants(call, "gap"))
        codes[call->out_q->stride - 1] = 0;
    if (plants(call, "input"))
        *(uint8_t *)call->in_x->data ^= 1;
    if (plants(call, "padding"))
        ((uint8_t *)call->out_scale->data)[call->out_scale->cols - 1] = 0x7F;
    return status;
}

const qc_backend quantcheck_backend = {
    QC_BACKEND_SIZES, .name = "faulty", .summary = "plants a fault", .strict = 1, .supports = supports, .run = run,
};
