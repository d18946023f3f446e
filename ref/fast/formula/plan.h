/* A formula as steps over a tile, which is a few whole rows. Each step fills a register: for each row of the tile,
 * one float for each `width` columns.
 *
 * A reduction over several rows is tall. Each has a pass of its own over the tensor, and later plans load it. */
#ifndef QC_FAST_FORMULA_PLAN_H
#define QC_FAST_FORMULA_PLAN_H

#include "fast/formula_kernels.h"

/* A node takes at most five steps, and an output two. */
#define MAX_STEPS (5 * QC_FORMULA_MAX_NODES + 2 * QC_FORMULA_MAX_OUTPUTS)
#define NO_STEP (-1)

typedef enum fast_action {
    STEP_CONSTANT,
    STEP_LOAD_INPUT,
    STEP_LOAD_TALL,
    STEP_POINTWISE,
    STEP_INSTRUCTION,
    STEP_DIVISOR_GAIN,
    STEP_CONVERT,
    STEP_SELECT,
    STEP_REDUCE, /* along each row */
    STEP_STORE,  /* it has no register */
} fast_action;

typedef struct fast_step {
    fast_action action;
    qc_function function;
    const qc_node *node; /* of a store: the conversion that it makes on the way, or NULL */
    int arguments[3];
    int cols, width, across;
    int64_t offset; /* of its register, in floats for each row of the tile */
    int symbol;     /* of a store */
    fast_instruction instruction;
} fast_step;

typedef struct fast_plan {
    const fast_kernels *kernels;
    const qc_binding *binding;
    int count;
    int64_t floats; /* that the registers take, for each row of the tile */
    fast_step steps[MAX_STEPS];
} fast_plan;

static inline bool fast_is_tall(const qc_node *node) {
    return qc_kind_of(node) == QC_KIND_REDUCTION && node->grain.rows != 1;
}

/* The last step reduces each row by itself. */
void fast_plan_reduction(const fast_kernels *kernels, const qc_binding *binding, int node, fast_plan *plan);
void fast_plan_outputs(const fast_kernels *kernels, const qc_binding *binding, fast_plan *plan);

#endif
