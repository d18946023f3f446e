/* Running a plan on one tile, and on all of them. */
#ifndef QC_FAST_FORMULA_TILE_H
#define QC_FAST_FORMULA_TILE_H

#include "fast/formula/plan.h"
#include "fast/offsets.h"

/* The most values that a step handles at once. */
#define STRIP 512

/* How the fast path makes a format's codes and values. */
typedef struct fast_conversion {
    qc_node node;               /* with T resolved */
    bool is_integer, has_codes; /* `encoding` is right for it, and for at most 8 bits so is `values` */
    float lowest, highest;
    fast_encoding encoding;
    float values[256];
} fast_conversion;

/* What all threads share. The first two arrays are indexed by node, and the others by symbol. */
typedef struct fast_formula {
    const fast_kernels *kernels;
    qc_formula formula;
    qc_binding binding;
    fast_plan plan;
    float *tall[QC_FORMULA_MAX_NODES];
    fast_conversion *conversions[QC_FORMULA_MAX_NODES];
    fast_conversion *storing[QC_FORMULA_MAX_SYMBOLS]; /* for values that the output's format holds */
    fast_offsets offsets[QC_FORMULA_MAX_SYMBOLS];
} fast_formula;

typedef struct fast_tile {
    const fast_formula *work;
    const fast_plan *plan;
    float *registers;
    int most_rows; /* that the registers have room for */
    int64_t first_row;
    int rows;
} fast_tile;

static inline float *fast_register(const fast_tile *tile, int step) {
    return tile->registers + tile->plan->steps[step].offset * tile->most_rows;
}

/* False without memory. The caller frees the registers. */
bool fast_open_tile(const fast_formula *work, const fast_plan *plan, int most_rows, fast_tile *tile);
void fast_run_tile(const fast_tile *tile);

fast_conversion *fast_prepare_conversion(qc_node node, const qc_format *input_type);
void fast_convert_values(const fast_formula *work, const fast_conversion *conversion, const float *from,
                         int64_t first_index, int count, float *to);
void fast_load_input(const fast_tile *tile, const fast_step *step, float *to);
void fast_store_output(const fast_tile *tile, const fast_step *step, const float *from);

/* Whether the fast path serves a call that has a formula. */
bool fast_covers_formula(const qc_call *call);

/* `work` is to be closed whatever the status. */
qc_status fast_open_formula(const fast_kernels *kernels, const qc_call *call, fast_formula **work, qc_error *error);
void fast_close_formula(fast_formula *work);

/* Takes the tall reductions, and then writes the outputs. It leaves the plan of the outputs in `work`. */
qc_status fast_run_formula(fast_formula *work, qc_error *error);

#endif
