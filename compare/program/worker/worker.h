/* What a worker process holds while it serves cases, and its line to the supervisor. */
#ifndef WORKER_H
#define WORKER_H

#include "files/results.h"
#include "files/tensor_file.h"
#include "trial/trial.h"

/* The socket that a worker inherits. Each message is one line. */
#define WORKER_DESCRIPTOR 3

typedef struct worker {
    backend under_test;
    qc_block_step step;     /* NULL unless the settings name one */
    const json_t *settings; /* as the supervisor sent them */
    tensor_file input;      /* open if the settings name one */
    const json_t *request;  /* the one being served */
    tester trials;          /* as that request wants them */
    json_t *extras;         /* what the program adds to the next result: timings, and where a failure was saved */
} worker;

/* Takes the message. */
void send_message(json_t *message);

/* Takes the result. */
void send_result(const worker *w, qc_result result);

/* Parses the id of a request. If that fails, it sends the error as a result. */
bool requested_case(const worker *w, const char *id, test_case *c);

static inline json_t *extras_of(const trial *t) {
    return ((const worker *)t->by->context)->extras;
}

/* Adds the corners that these operands reach to the next result. */
void note_coverage(worker *w, const test_case *c, const operands *solved);

/* Hooks of a worker's trials. */
bool read_model_tensor(const test_case *c, const operand *into, void *input, qc_error *error);
void save_failure(const trial *t);

/* The jobs of a worker. Each sends its results. */
void serve_run(worker *w, const json_t *request);
void serve_bench(worker *w, const json_t *request);
void serve_exhaustive(worker *w, const json_t *request);
void serve_check(worker *w, const json_t *request);
void serve_apply(worker *w, const json_t *request);
void serve_export(worker *w, const json_t *request);
void serve_probe(worker *w, const json_t *request);
void serve_probe_files(worker *w, const json_t *request);
void serve_survey(worker *w, const json_t *request);

/* The main function of a worker process. */
int serve(void);

#endif
