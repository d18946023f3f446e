/* What the engine found out about one case. The engine allocates each of these structs, so they may grow at their
 * end. A string is NULL where there is nothing to say. */
#ifndef QUANTCHECK_RESULT_H
#define QUANTCHECK_RESULT_H

#include <quantcheck/call.h>

typedef enum qc_verdict {
    QC_VERDICT_PASS,
    QC_VERDICT_WRONG,
    QC_VERDICT_ERROR,
    QC_VERDICT_CRASH, /* this and the next come only from a caller that watches another process */
    QC_VERDICT_TIMEOUT,
    QC_VERDICT_UNSUPPORTED,
    QC_VERDICT_INCONCLUSIVE, /* neither a pass nor a failure; the reason says what would settle it */
} qc_verdict;

typedef enum qc_judged {
    QC_JUDGED_NOTHING,
    QC_JUDGED_EXACT,      /* on every bit, with the arithmetic that the case or the backend named */
    QC_JUDGED_IDENTIFIED, /* on every bit, with a known arithmetic that was searched for */
    QC_JUDGED_BOUNDED,    /* each element within an interval of its own */
    QC_JUDGED_SAMPLED,    /* a sample on every bit, and the rest as bounded */
} qc_judged;

typedef struct qc_lines {
    char **items;
    size_t count, capacity;
} qc_lines;

/* One wrong element. Codes are shown in hex and in decimal, and `input` may be empty. */
typedef struct qc_mismatch {
    int64_t row, col;
    char input[48], want[96], got[48];
} qc_mismatch;

#define QC_SHOWN_MISMATCHES 5

typedef struct qc_wrong_output {
    char name[64];
    int64_t mismatches, elements;
    int64_t in_padding; /* how many of the mismatches lie in a layout's padding */
    int64_t bounded;    /* nonzero if `want` is an interval */
    int64_t shown;      /* how many of `first` are set */
    qc_mismatch first[QC_SHOWN_MISMATCHES];
    uint64_t reserved[8];
} qc_wrong_output;

typedef struct qc_explanation {
    qc_lines classes; /* of the fault, where a replay or a rerun has shown it */
    char *cause;
    qc_lines notes;
    qc_lines counts, where; /* how many elements of each output differ, and how they lie */
    int64_t unexplained;    /* how many wrong values the cause leaves; -1 if they were not counted */
    /* A picture of one output. A cell is '.' if it is right, '+' if some of it is wrong, and '#' if most is. */
    qc_lines map;
    char *map_output;
    int64_t cell_rows, cell_cols;
} qc_explanation;

typedef struct qc_result {
    qc_verdict verdict;
    qc_judged judged;
    char *id;
    char *reason;
    char *failing_id;  /* a related case that failed in this one's place */
    char *smallest_id; /* a smaller case that fails in the same way */

    int64_t compared, sampled, mismatches; /* in elements */
    qc_wrong_output *outputs;
    size_t output_count;
    qc_lines not_compared; /* outputs that were not given */
    qc_explanation *explanation;

    char *arithmetic;      /* the keys that the case and the backend named */
    char *identified;      /* what reproduces the outputs: a case id, a formula, or from a probe its keys */
    qc_lines alternatives; /* others that give the same bytes */
    qc_lines notes;
    double bound_share; /* the bound over the outputs' RMS. This and the other doubles are NaN if not measured */

    char *kernel;     /* as the backend names it */
    int64_t emulated; /* nonzero if the backend says that its hardware has no such scaling */
    char *digest;     /* of the first run's outputs */
    int64_t runs;     /* set if there were more than usual */
    int64_t failed_run;

    double sqnr_db, bits_per_element; /* what a recipe loses, and what it costs */
    double kernel_error;              /* a GEMM's RMS error over the RMS of its exact product */

    int64_t agreeing_inputs; /* further inputs that it passed, on which every order of summing agrees */
} qc_result;

/* As results files spell them. NULL for a value that has no name. */
QC_EXTERN const char *qc_verdict_name(qc_verdict verdict);
QC_EXTERN const char *qc_judged_name(qc_judged judged);

#endif
