/* A plug-in that runs the reference, then plants the fault that the variable FAULT names. Only tensors of three
 * rows get it, so one run can hold both good and bad cases. */
#include <fcntl.h>
#include <locale.h>
#include <quantcheck/backend.h>
#include <quantcheck/reference.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static bool is_chosen(const char *fault) {
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, fault) == 0;
}

static bool plants(const qc_call *call, const char *fault) {
    return call->in_x && call->in_x->rows == 3 && is_chosen(fault);
}

static bool is_new_file(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    return file >= 0 && close(file) == 0;
}

static qc_status open_device(int index, void **state, qc_device *device, qc_error *error) {
    (void)index, (void)state, (void)device;
    bool is_gone = is_chosen("crash-for-good") && !is_new_file("opened");
    bool is_taken = is_chosen("exclusive") && flock(open(".", O_RDONLY), LOCK_EX | LOCK_NB) != 0;
    snprintf(error->message, sizeof error->message, "the device is %s", is_gone ? "gone" : "taken");
    return is_gone || is_taken ? QC_FAILED : QC_OK;
}

/* The file that the variable CALLS names gets a line for each. */
static void log_call(const qc_call *call) {
    const char *path = getenv("CALLS");
    FILE *file = path && call->in_x ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%ld rows=%ld\n", (long)getpid(), (long)call->in_x->rows);
        fclose(file);
    }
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
    log_call(call);
    if (plants(call, "setlocale"))
        setlocale(LC_NUMERIC, "");
    if (plants(call, "fork-crash") || plants(call, "fork-hang") || plants(call, "fork"))
        leave_a_daemon();
    if (plants(call, "crash") || plants(call, "crash-for-good") || plants(call, "fork-crash")) {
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
    QC_BACKEND_SIZES,     .name = "faulty", .summary = "plants a fault", .strict = 1, .open = open_device,
    .supports = supports, .run = run,
};
