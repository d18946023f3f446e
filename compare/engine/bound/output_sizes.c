#include "bound/output_sizes.h"

#include <math.h>

#include "bound/allowed.h"

/* Fewer outputs say too little of their row or column. */
#define LEAST_IN_LINE 8

double root_mean(square_sum squares) {
    return squares.count > 0 ? sqrt(squares.total / squares.count) : 0;
}

static void add_square(square_sum *to, double value) {
    to->total += value * value;
    to->count++;
}

static square_sum sum_squares(const epilogue_view *view, square_sum *rows, square_sum *cols) {
    square_sum whole = {0};
    for (int64_t row = 0; row < view->output->rows; row++)
        for (int64_t col = 0; col < view->output->cols; col++) {
            double value = stored_value(view->output, view->out, row, col);
            if (!view->call->out_d)
                value *= stored_value(view->call->out_scale, view->f32, row, col / QC_SWIGLU_BLOCK);
            if (!isfinite(value))
                continue;
            add_square(&whole, value);
            add_square(&rows[row], value);
            add_square(&cols[col], value);
        }
    return whole;
}

bool measure_outputs(const qc_call *call, output_sizes *sizes, qc_error *error) {
    epilogue_view view = view_epilogue(call, false, false);
    int64_t lines = view.output->rows + view.output->cols;
    square_sum *squares = allocate_data(lines * (int64_t)sizeof *squares, error);
    *sizes = (output_sizes){.rows = squares ? allocate_data(lines * (int64_t)sizeof(double), error) : NULL};
    if (squares && sizes->rows) {
        sizes->cols = sizes->rows + view.output->rows;
        memset(squares, 0, (size_t)lines * sizeof *squares);
        bool complete = view.output->data && (call->out_d || call->out_scale->data);
        sizes->rms = complete ? root_mean(sum_squares(&view, squares, squares + view.output->rows)) : INFINITY;
        for (int64_t i = 0; i < lines; i++)
            sizes->rows[i] =
                squares[i].count >= LEAST_IN_LINE && sizes->rms > 0 ? root_mean(squares[i]) / sizes->rms : 1;
    }
    free(squares);
    return sizes->rows != NULL;
}

double usual_size(const output_sizes *sizes, int64_t row, int64_t col) {
    return sizes->rms * sizes->rows[row] * sizes->cols[col];
}
