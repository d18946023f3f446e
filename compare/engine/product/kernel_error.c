#include <math.h>
#include <quantcheck/sums.h>

#include "product/product.h"

#define MEASURED_ROWS 32

void measure_kernel_error(const test_case *c, const operands *got, qc_result *result) {
    if (product_of(c)->gemm.epilogue != QC_EPILOGUE_NONE || same(c->out, "i32"))
        return;
    qc_call call = bind_call(c, got);
    const qc_format *format = qc_format_find(c->out);
    int64_t rows = min_i64(call.out_d->rows, MEASURED_ROWS);
    int64_t cols = call.out_d->cols;
    double *exact = allocate_data(rows * cols * (int64_t)sizeof *exact, &(qc_error){0});
    if (exact && qc_fast_true_values(&call, 0, rows, exact, NULL) == QC_OK) {
        double gain = call.in_scale_d ? *(const float *)call.in_scale_d->data : 1;
        double signal = 0;
        double noise = 0;
        for (int64_t i = 0; i < rows * cols; i++) {
            double difference =
                qc_decode(format, qc_load(call.out_d, format, i / cols, i % cols)) / gain - exact[i];
            signal += exact[i] * exact[i];
            noise += difference * difference;
        }
        result->kernel_error = sqrt(noise / signal);
    }
    free(exact);
}
