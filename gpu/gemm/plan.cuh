// The dispatcher: which kernel serves a job, and in which order it sums.
#pragma once

#include "gemm/job.cuh"

constexpr int HOPPER = 90;
constexpr int STAGE_K_BYTES = 128; // of each row, in one stage of a wgmma pipeline
constexpr int MOST_CLUSTER = 8;

enum class Family {
    GEMV,
    NARROW,
    WIDE,
    GROUPED,
    PLAIN,
    DOT
};

struct Variant {
    const char *name;
    Family family;
    int size; // GEMV: warps; NARROW: rows of A; WIDE: rows of B
    int rows; // WIDE: of A
    bool linear_only;
};

struct Plan {
    const Variant *variant;
    qc_arithmetic order;
    int sm_margin;
    int rows, b_rows; // in one thread block
    int64_t split;    // NARROW: as in the order, which leaves it out for integers
};

// Needs no GPU, and looks at no pointer. Planning a call with the order that it got gives the same plan.
qc_status make_plan(const qc_call *call, const Job &job, int capability, Plan *plan, qc_error *error);
