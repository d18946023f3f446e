// The op approximate: each element through the real instruction.
#include <cstring>

#include "cuda/ops.h"
#include "quant/plan.cuh"

namespace {
#define UNARY(Name, ptx)                                                                                           \
    struct Name {                                                                                                  \
        static __device__ float apply(float x, float) {                                                            \
            asm(ptx ".f32 %0, %0;" : "+f"(x));                                                                     \
            return x;                                                                                              \
        }                                                                                                          \
    }

#define BINARY(Name, ptx)                                                                                          \
    struct Name {                                                                                                  \
        static __device__ float apply(float x, float y) {                                                          \
            asm(ptx ".f32 %0, %0, %1;" : "+f"(x) : "f"(y));                                                        \
            return x;                                                                                              \
        }                                                                                                          \
    }

UNARY(Rcp, "rcp.approx");
UNARY(RcpFtz, "rcp.approx.ftz");
UNARY(Rsqrt, "rsqrt.approx");
UNARY(RsqrtFtz, "rsqrt.approx.ftz");
UNARY(Sqrt, "sqrt.approx");
UNARY(SqrtFtz, "sqrt.approx.ftz");
UNARY(Ex2, "ex2.approx");
UNARY(Ex2Ftz, "ex2.approx.ftz");
BINARY(DivFull, "div.full");
BINARY(DivFullFtz, "div.full.ftz");
BINARY(DivApprox, "div.approx");
BINARY(DivApproxFtz, "div.approx.ftz");

struct Exp {
    static __device__ float apply(float x, float) {
        return expf(x);
    }
};

struct Operands {
    Matrix x, y, out;
    int64_t rows, cols;
};

__device__ float &at(const Matrix &matrix, int64_t row, int64_t col) {
    return reinterpret_cast<float *>(matrix.data + row * matrix.stride)[col];
}

template <class Instruction>
__global__ void __launch_bounds__(THREADS) approximate_kernel(const Operands o) {
    int64_t step = static_cast<int64_t>(gridDim.x) * THREADS;
    for (int64_t row = blockIdx.y; row < o.rows; row += gridDim.y)
        for (int64_t col = static_cast<int64_t>(blockIdx.x) * THREADS + threadIdx.x; col < o.cols; col += step)
            at(o.out, row, col) = Instruction::apply(at(o.x, row, col), at(o.y, row, col));
}

const struct Entry {
    const char *name;
    void (*kernel)(Operands);
    bool divides;
} instructions[] = {
    {"rcp.approx", approximate_kernel<Rcp>},
    {"rcp.approx.ftz", approximate_kernel<RcpFtz>},
    {"rsqrt.approx", approximate_kernel<Rsqrt>},
    {"rsqrt.approx.ftz", approximate_kernel<RsqrtFtz>},
    {"sqrt.approx", approximate_kernel<Sqrt>},
    {"sqrt.approx.ftz", approximate_kernel<SqrtFtz>},
    {"ex2.approx", approximate_kernel<Ex2>},
    {"ex2.approx.ftz", approximate_kernel<Ex2Ftz>},
    {"div.full", approximate_kernel<DivFull>, true},
    {"div.full.ftz", approximate_kernel<DivFullFtz>, true},
    {"div.approx", approximate_kernel<DivApprox>, true},
    {"div.approx.ftz", approximate_kernel<DivApproxFtz>, true},
    {"expf", approximate_kernel<Exp>},
};

const Entry *entry_named(const char *name) {
    for (const Entry &entry : instructions)
        if (name && strcmp(entry.name, name) == 0)
            return &entry;
    return nullptr;
}
} // namespace

qc_status op_approximate(const qc_call *call, Launch *launch, qc_error *error) {
    const Entry *entry = entry_named(call->instruction);
    if (!entry)
        return report(QC_UNSUPPORTED, error, "this instruction has no GPU code");
    RETURN_UNLESS_OK(require_tensor(call->in_x, "in.x", error));
    int64_t rows = call->in_x->rows, cols = call->in_x->cols;
    const qc_tensor *y = entry->divides ? call->in_y : call->in_x;
    RETURN_UNLESS_OK(require_shape(call->in_x, "in.x", Type::F32, rows, cols, error));
    RETURN_UNLESS_OK(require_shape(y, "in.y", Type::F32, rows, cols, error));
    RETURN_UNLESS_OK(require_shape(call->out_x, "out.x", Type::F32, rows, cols, error));
    if (launch->dry || rows == 0 || cols == 0)
        return QC_OK;
    constexpr int64_t MOST_BLOCKS = 65535;
    dim3 grid(min(divide_up(cols, THREADS * DEPTH), MOST_BLOCKS), min(rows, MOST_BLOCKS));
    entry->kernel<<<grid, THREADS, 0, launch->stream>>>(
        {matrix_of(call->in_x), matrix_of(y), matrix_of(call->out_x), rows, cols});
    return cuda_status(cudaGetLastError(), "approximate", error);
}
