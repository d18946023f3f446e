/* The harness as a library: it makes a case's inputs, runs the reference, and judges, explains and identifies
 * outputs, all on tensors in memory.
 *
 * It never exits, prints, opens a file or changes the locale. It gives the same answers whatever rounding or
 * flush-to-zero mode the caller has set, and leaves that mode as it was. Any number of threads may call it at once;
 * they may share a qc_case that none of them changes, but not a qc_tester.
 *
 * QC_INVALID means that the request is at fault, and QC_FAILED that memory ran out. Either way nothing was changed,
 * and nothing needs freeing. Wrong outputs are no failure of the call: its result has the verdict. `options` and
 * `error` may be NULL. */
#ifndef QUANTCHECK_ENGINE_H
#define QUANTCHECK_ENGINE_H

#include <quantcheck/backend.h>
#include <quantcheck/reference.h>
#include <quantcheck/result.h>

/* A tensor as a vector file would hold it. Its last dimension counts elements, so "e2m1" has two in a byte. */
typedef struct qc_array {
    const char *name; /* "in.x", "out.q" */
    const char *type; /* a format's name, or a dtype of safetensors such as "I64" */
    qc_shape shape;
    void *data;
    int64_t stride; /* bytes from one row to the next, where leading dimensions count as rows; 0 for dense */
    uint64_t reserved[4];
} qc_array;

/* Gets a case's id and all its operands. */
typedef qc_status (*qc_array_function)(void *context, const char *id, const qc_array *arrays, size_t count,
                                       qc_error *error);

/* Start it as `{.size = sizeof(qc_options)}`. */
typedef struct qc_options {
    size_t size;
    int64_t memory_limit; /* in bytes; 0 for the machine's */
    uint64_t seed;        /* qc_sweep adds it to each case's, and qc_probe draws its fresh inputs with it */
    const char *shapes;   /* qc_sweep: replaces every line's shapes, as in "1x32|64x128" */

    /* For qc_try. */
    int64_t least_runs;         /* it is two at least */
    int64_t shrink;             /* nonzero to look for a smaller case that fails too */
    qc_array_function on_wrong; /* gets the inputs and the wrong outputs, in host memory; its status is ignored */
    void *context;

    const char *definitions; /* NULL, or the text of a file of formulas, formats and layouts that ids may name */
    uint64_t reserved[15];
} qc_options;

/* A case with all its keys settled, and its operands. */
typedef struct qc_case qc_case;

/* With no arrays, the id needs a shape and no operand has data yet. Otherwise the shape and the types come from the
 * arrays, which must hold every input and may hold outputs. Dense ones are used in place and never written, so they
 * must outlive the case. */
QC_EXTERN qc_status qc_case_open(const char *id, const qc_array *arrays, size_t count, const qc_options *options,
                                 qc_case **opened, qc_error *error);
QC_EXTERN void qc_case_close(qc_case *c);

QC_EXTERN const char *qc_case_id(const qc_case *c);

/* NULL past the last operand. Its data are NULL until they are given or made, and last until they are replaced. */
QC_EXTERN const qc_array *qc_case_array(const qc_case *c, size_t index);

/* Writes `given` to `to` as the dense bytes of the operand that it names. It may have any form that a vector file
 * may give that operand. */
QC_EXTERN qc_status qc_read_array(const qc_case *c, const qc_array *given, void *to, qc_error *error);

/* The call that runs the case on its own arrays, as in qc_run. It points into the case, and lasts until that
 * changes. You may write to arrays that the case made. */
QC_EXTERN qc_status qc_case_call(qc_case *c, qc_call *call, qc_error *error);

/* Replaces the inputs with those of the case's pattern, and drops the outputs. */
QC_EXTERN qc_status qc_make_inputs(qc_case *c, qc_error *error);

/* Replaces the outputs with the reference's. A GEMM whose case names no model runs as on Hopper, and its id says
 * so. */
QC_EXTERN qc_status qc_make_outputs(qc_case *c, qc_error *error);

/* Judges the case's outputs. qc_explain gives the same verdict, and explains it if it is `wrong`. */
QC_EXTERN qc_status qc_judge(const qc_case *c, qc_result **result, qc_error *error);
QC_EXTERN qc_status qc_explain(const qc_case *c, qc_result **result, qc_error *error);

/* Looks for what reproduces the outputs. The id may leave out the recipe, or a GEMM's arithmetic. */
QC_EXTERN qc_status qc_identify(const char *id, const qc_array *arrays, size_t count, const qc_options *options,
                                qc_result **result, qc_error *error);

QC_EXTERN void qc_result_free(qc_result *result);

/* The ids of a sweep's text, in order. "include smoke" is the smoke level. Free them with qc_lines_free. */
QC_EXTERN qc_status qc_sweep(const char *lines, const qc_options *options, qc_lines *ids, qc_error *error);
QC_EXTERN void qc_lines_free(qc_lines *lines);

/* Gives one line: the id with each of `options->definitions` that it names written into it, so that it needs them
 * no more. Keys that have alternatives stay as they are. Free it with qc_lines_free. */
QC_EXTERN qc_status qc_spell_out(const char *id, const qc_options *options, qc_lines *spelled, qc_error *error);

/* A backend that is open in the caller's own process, so a crash or a hang in it is the caller's. */
typedef struct qc_tester qc_tester;

/* `run` may be NULL. Otherwise it takes the place of the backend's own, and gets `context` and the operands in the
 * backend's memory. Any status is that of the backend's `open`. */
QC_EXTERN qc_status qc_tester_open(const qc_backend *backend, int device_index, qc_array_function run,
                                   void *context, qc_tester **opened, qc_error *error);
QC_EXTERN void qc_tester_close(qc_tester *tester);

/* "reference", "cpu" and the rest of the CPU's own. NULL for any other name. */
QC_EXTERN const qc_backend *qc_built_in_backend(const char *name);

/* Runs a case between guard bands and over poison, judges each run, and explains a failure. */
QC_EXTERN qc_status qc_try(const qc_tester *tester, const char *id, const qc_options *options, qc_result **result,
                           qc_error *error);

/* Measures the backend's arithmetic from its outputs alone. `target` is a case id with no shape. */
QC_EXTERN qc_status qc_probe(const qc_tester *tester, const char *target, const qc_options *options,
                             qc_result **result, qc_error *error);

#endif
