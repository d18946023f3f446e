/* The op approximate: one instruction on every element. */
#include <quantcheck/approximate.h>

#include "bits.h"
#include "environment.h"
#include "error.h"
#include "expect.h"
#include "operands.h"

qc_status qc_check_approximate_call(const qc_call *call, qc_error *error) {
    TRY(CHECK_STRUCT(call, "the call", error));
    const qc_instruction *instruction = qc_instruction_find(call->instruction);
    if (!instruction)
        return REFUSE(error, "unknown instruction '%s'", call->instruction ? call->instruction : "");
    TRY(qc_check_tensor(call->in_x, "in.x", 0, STRIDED, error));
    qc_tensor wanted = qc_matrix("f32", call->in_x->rows, call->in_x->cols);
    TRY(qc_expect(call->in_x, "in.x", wanted, STRIDED, error));
    if (instruction->binary)
        TRY(qc_expect(call->in_y, "in.y", wanted, STRIDED, error));
    else if (call->in_y)
        return REFUSE(error, "in.y is given, but %s has one operand", instruction->name);
    return qc_expect(call->out_x, "out.x", wanted, STRIDED, error);
}

qc_status qc_approximate(const qc_call *call, qc_error *error) {
    TRY(qc_check_approximate_call(call, error));
    const qc_instruction *instruction = qc_instruction_find(call->instruction);
    const qc_format *f32 = qc_format_find("f32");
    fenv_t callers = enter_ieee_mode();
    for (int64_t row = 0; row < call->in_x->rows; row++)
        for (int64_t col = 0; col < call->in_x->cols; col++) {
            float x = float_of(qc_load(call->in_x, f32, row, col));
            float result = instruction->binary
                               ? instruction->binary(x, float_of(qc_load(call->in_y, f32, row, col)))
                               : instruction->unary(x);
            qc_store(call->out_x, f32, row, col, bits_of(result));
        }
    leave_ieee_mode(&callers);
    return QC_OK;
}
