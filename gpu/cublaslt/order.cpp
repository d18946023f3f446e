#include "cublaslt/order.h"

#include "common/types.h"

qc_arithmetic arithmetic_of(const Algorithm &algorithm, const qc_call *call, int64_t k, int compute_capability) {
    bool fp8 = storage_bits(type_named(call->in_a->type)) <= 8;
    qc_arithmetic order = {sizeof order};
    order.model = compute_capability >= 100 ? "blackwell" : compute_capability == 90 ? "hopper" : "ada";
    order.promote = call->gemm->scaling == QC_SCALING_BLOCK128 ||
                            (fp8 && call->gemm->scaling < QC_SCALING_BLOCK128 && call->arithmetic->promote)
                        ? 128
                        : 0;
    order.approximate = 1;
    order.unexplained = compute_capability != 90;
    (void)algorithm, (void)k;
    return order;
}
