/* What a worker process holds while it serves cases, and its line to the supervisor. */
#ifndef WORKER_H
#define WORKER_H

#include "files/results.h"
#include "files/tensor_file.h"
#include "ops/operands.h"
#include "trial/backend.h"

/* The socket that a worker inherits. Each message is one line. */
#define WORKER_DESCRIPTOR 3
#define WATCH_ON "+"
#define WATCH_OFF "-"

typedef struct worker {
    backend under_test;
    const json_t *settings; /* as the supervisor sent them */
    tensor_file input;      /* open if the settings name one */
    const json_t *request;  /* the one being served */
} worker;

/* Takes the message. */
void send_message(json_t *message);

/* The supervisor's clock runs only while the backend has control, so a slow oracle is never a timeout. */
void watch_backend(bool watching);

json_t *new_result(const worker *w, const test_case *c);

/* Records a status other than QC_OK as the result's verdict, and returns whether it was QC_OK. */
bool accept_status(json_t *result, qc_status status, const qc_error *error);

/* The jobs of a worker. Each sends its results. */
void serve_run(worker *w, const json_t *request);
void serve_bench(worker *w, const json_t *request);
void serve_exhaustive(worker *w, const json_t *request);
void serve_check(worker *w, const json_t *request);
void serve_apply(worker *w, const json_t *request);
void serve_export(worker *w, const json_t *request);
void serve_probe(worker *w, const json_t *request);
void serve_survey(worker *w, const json_t *request);

/* The main function of a worker process. */
int serve(void);

#endif
