/* Matrix products, with the arithmetic of real tensor cores. The notes in reference.h hold here too. */
#ifndef QUANTCHECK_GEMM_H
#define QUANTCHECK_GEMM_H

#include <quantcheck/reference.h>

typedef enum qc_model_kind {
    QC_MODEL_TENSOR_CORE,
    QC_MODEL_MMA_SYNC,  /* narrow inputs are widened to f16, and each 32 of them are added to the sum in fp32 */
    QC_MODEL_FMA,       /* one fp32 fma for each product */
    QC_MODEL_EXACT,     /* a chain is the true sum, rounded once to fp32 */
    QC_MODEL_MMA_CHAIN, /* as QC_MODEL_MMA_SYNC, but the sum runs through the f16 blocks */
    QC_MODEL_CDNA2,     /* fp32 products and additions, in trees of four, with subnormals flushed */
    QC_MODEL_CDNA3,     /* the products are summed apart from c, which joins them under a floor */
    QC_MODEL_OWN,       /* the block is the call's datapath.step */
} qc_model_kind;

/* One fused block of a tensor core. A length of 0 means that the chip has no such block. */
typedef struct qc_fused_block {
    int length;          /* L: the products that it takes */
    int fraction_bits;   /* F: what each term keeps below the largest exponent */
    int result_bits;     /* P: the fraction bits that the sum keeps */
    int lowest_exponent; /* Z */
    int group;           /* this many products are summed exactly, and count as one term */
    int reserved[3];
} qc_fused_block;

typedef struct qc_model {
    const char *name;
    qc_model_kind kind;
    qc_fused_block narrow, wide; /* for inputs of at most 8 bits, and of 16 */
    qc_fused_block fp4;          /* for block-scaled FP4. A chip that has it also scales narrow products natively */
    const char *evidence;
    int64_t drops_subnormals; /* so it is a loss that a kernel must declare, and no explanation for a pass */
} qc_model;

/* NULL past the last model, or for an unknown name. A qc_model may grow at its end, so keep the pointer.
 * qc_model_find also knows the two that stand for no chip: */
#define QC_CUSTOM_MODEL "custom" /* a start for L, F, P and the datapath, which scales products natively */
#define QC_OWN_MODEL "own"       /* for datapath.step */
QC_EXTERN const qc_model *qc_model_at(size_t index);
QC_EXTERN const qc_model *qc_model_find(const char *name);

/* The fused block that a call's model uses for its formats and scaling, with the call's own L, F and P. Its length
 * is 0 for a model that has no blocks, and where the call names no model. It reads no operand's data. */
QC_EXTERN qc_status qc_resolve_block(const qc_call *call, qc_fused_block *block, qc_error *error);

/* Whether any field of the datapath is set. */
QC_EXTERN bool qc_has_datapath(const qc_arithmetic *arithmetic);

/* in_a, in_b [n,k] and in_c [1,n] -> out_d [1,n]: row i times row i, starting from c[i] */
QC_EXTERN qc_status qc_dot(const qc_call *call, qc_error *error);

/* The op gemm: in_a [M,K], in_b [N,K] -> out_d [M,N]. The scaling and the epilogue add the other operands. */
QC_EXTERN qc_status qc_multiply(const qc_call *call, qc_error *error);

/* The same for `count` outputs of one row alone. With SwiGLU they are whole blocks. */
QC_EXTERN qc_status qc_multiply_part(const qc_call *call, int64_t row, int64_t col, int64_t count, qc_error *error);

/* The op grouped-gemm, in the form that its list of groups gives it:
 * - in_groups: every other operand is one row, that holds the groups' back to back.
 * - in_counts [1,E]: in_a [E*M,K], in_b [E*N,K] -> out_d [E*M,N]. Only each expert's first rows count.
 * - in_row_groups [1,M]: in_a [M,K], in_b [E*N,K] -> out_d [M,N]. A row of -1 does not count.
 * In the last two, A's scales are those of one matrix; B's scales and the bias are the experts', one below another.
 * A row that does not count is never read, and gets zeros here. A kernel may leave anything in it. */
QC_EXTERN qc_status qc_multiply_groups(const qc_call *call, qc_error *error);

/* As qc_check_call for that op. It also reads the list, and checks that every group fits the operands. */
QC_EXTERN qc_status qc_check_group_list(const qc_call *call, qc_error *error);

/* One group as a call of the op gemm. It points into itself, so it cannot be copied. */
typedef struct qc_group {
    qc_call call;
    qc_tensor a, b, scale_a, scale_b, bias, d;
    int64_t next;              /* the index of the group after this one, or with in_row_groups of its first row */
    int64_t used[6];           /* elements of each of those buffers, up to the end of this group */
    int64_t first_row, expert; /* with in_counts or in_row_groups: where it lies in A and D, and in B */
    uint64_t reserved[62];
} qc_group;

/* Moves on to the next group of a call that has passed qc_check_group_list. `group` starts as {0}. With
 * in_row_groups, a group is a run of rows that have one expert. */
QC_EXTERN bool qc_next_group(const qc_call *grouped, qc_group *group);

/* The scales of A (side 0) or B (side 1), with no data. The type is NULL where that side has none. Here and below,
 * `scaling` must be valid and the recipe must have passed qc_check_layout. Those of integer weights may have
 * another type. */
QC_EXTERN qc_tensor qc_gemm_scale_tensor(const qc_recipe *recipe, qc_scaling scaling, int side, int64_t rows,
                                         int64_t k);

/* The recipe that quantizes that side, with the layout of `recipe` where the side takes it. */
QC_EXTERN qc_recipe qc_gemm_side_recipe(const qc_recipe *recipe, qc_scaling scaling, int side);

#define QC_SWIGLU_BLOCK 128

/* Fixed sequences of IEEE operations, which docs/gemm.md lists. GELU is the tanh form. */
QC_EXTERN float qc_gelu(float z);
QC_EXTERN float qc_silu(float g);

#endif
