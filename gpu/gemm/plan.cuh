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
};

struct Plan {
    const Variant *variant;
    qc_arithmetic order;
    int sm_margin;
    int b_rows; // NARROW: in one thread block
};

// Needs no GPU, and looks at no pointer. Planning a call with the order that it got gives the same plan.
qc_status make_plan(const qc_call *call, const Job &job, int capability, Plan *plan, qc_error *error);

// The type in which a tensor core gets this side.
__host__ __device__ inline Type multiplied_type(const Encoding &encoding) {
    return encoding.has_inner_scales() ? Type::BF16 : encoding.type;
}
