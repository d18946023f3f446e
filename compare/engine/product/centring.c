#include "product/centring.h"

#include <math.h>

#include "base/base.h"

/* It has the normal numbers from 1 to 4, as every built-in float does. */
static bool is_centred(const qc_format *format) {
    return !qc_encoding_traits_of(format->encoding)->is_float ||
           (format->bias >= 1 && qc_format_largest(format) >= 4);
}

void centre_factors(const qc_call *call, centred_call *centred) {
    *centred = (centred_call){*call, {*call->in_a, *call->in_b}};
    centred->call.in_a = &centred->factors[0];
    centred->call.in_b = &centred->factors[1];
    for (int side = 0; side < 2; side++) {
        const qc_format *format = qc_format_find(centred->factors[side].type);
        const qc_format *usual;
        if (is_centred(format) || qc_define_format(format->exponent_bits, format->mantissa_bits,
                                                   (int)max_i64((1 << (format->exponent_bits - 1)) - 1, 1),
                                                   format->encoding, &usual, NULL) != QC_OK)
            continue;
        centred->factors[side].type = usual->name;
        centred->shifts[side] = usual->bias - format->bias;
    }
}

static void shift_values(const qc_tensor *tensor, int shift) {
    const qc_format *format = tensor && shift ? qc_format_find(tensor->type) : NULL;
    for (int64_t row = 0; format && row < tensor->rows; row++)
        for (int64_t col = 0; col < tensor->cols; col++) {
            float value = qc_decode(format, qc_load(tensor, format, row, col));
            if (isfinite(value))
                qc_store(tensor, format, row, col,
                         qc_encode(format, ldexpf(value, shift), QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0));
        }
}

void take_up_shifts(const centred_call *centred) {
    const qc_call *call = &centred->call;
    int left = 0;
    for (int side = 0; side < 2; side++) {
        const qc_tensor *scales = side ? call->in_scale_b : call->in_scale_a;
        if (scales && qc_format_find(scales->type)->exponent_bits == 8)
            shift_values(scales, -centred->shifts[side]);
        else
            left += centred->shifts[side];
    }
    if (call->in_alpha) {
        shift_values(call->in_alpha, -left);
        return;
    }
    shift_values(call->in_c, left);
    shift_values(call->in_bias, left);
    shift_values(call->in_residual, left);
}

static bool suits(const qc_tensor *factor) {
    const qc_format *format = qc_format_find(factor->type);
    return is_centred(format) && (qc_format_bits(format) > 8 ||
                                  (qc_decode(format, 1) >= 0x1p-63F && qc_format_largest(format) < 0x1p64F));
}

bool suits_agreeing_inputs(const qc_call *call) {
    return suits(call->in_a) && suits(call->in_b);
}
