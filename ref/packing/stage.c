#include "packing/stage.h"

#include <stdlib.h>

#include "error.h"
#include "expect.h"

enum {
    CODES,
    ZERO_POINTS,
    SCALES,
    VALUES, /* what dequantize writes */
    PARTS
};

qc_status qc_allocate_tensor(qc_tensor *tensor, qc_error *error) {
    tensor->data = calloc((size_t)max_i64(tensor->rows, 1), (size_t)max_i64(tensor->stride, 1));
    if (tensor->data)
        return QC_OK;
    qc_describe(error, "there is not enough memory for a copy of an operand");
    return QC_FAILED;
}

/* Those that have a type. Free them whether or not this succeeds. */
static qc_status allocate_parts(qc_tensor *logical, qc_error *error) {
    for (int i = 0; i < PARTS; i++)
        if (logical[i].type)
            TRY(qc_allocate_tensor(&logical[i], error));
    return QC_OK;
}

static void free_parts(const qc_tensor *logical) {
    for (int i = 0; i < PARTS; i++)
        free(logical[i].data);
}

static void transpose(const qc_tensor *from, const qc_tensor *to) {
    const qc_format *format = qc_format_find(from->type);
    for (int64_t i = 0; i < from->rows; i++)
        for (int64_t j = 0; j < from->cols; j++)
            qc_store(to, format, j, i, qc_load(from, format, i, j));
}

/* A call of quantize that has logical tensors in place of those which the packing stores another way. */
typedef struct unpacked_call {
    qc_call call;
    qc_recipe recipe;
    const qc_packing *packing;
    qc_operand operands[QC_FORMULA_MAX_SYMBOLS + 1];
    const qc_tensor *stored[PARTS];
    qc_tensor logical[PARTS]; /* with no type, where there is none */
} unpacked_call;

static void pass_on(unpacked_call *to, const char *name, const qc_tensor *tensor) {
    to->operands[to->call.operand_count++] = (qc_operand){name, tensor};
}

static int part_named(const char *name, const qc_packing *packing) {
    return strcmp(name, "out.q") == 0                                     ? CODES
           : strcmp(name, "out.zero_point") == 0                          ? ZERO_POINTS
           : strcmp(name, "out.scale") == 0 && packing->transposed_scales ? SCALES
                                                                          : PARTS;
}

static qc_status unpack_call(const qc_call *call, qc_formula *formula, unpacked_call *to, qc_error *error) {
    TRY(qc_parse_recipe(call->recipe, formula, error));
    TRY(qc_check_tensor(call->in_x, "in.x", QC_USE_INPUT, STRIDED, error));
    if (formula->row_sum >= 0)
        return REFUSE(error, "a formula that has a row_sum takes no packing");
    *to = (unpacked_call){*call, *call->recipe};
    const qc_symbol *zero_point = qc_formula_symbol(formula, "out.zero_point");
    const qc_format *input = qc_format_find(call->in_x->type);
    TRY(qc_choose_packing(call->recipe, qc_formula_symbol(formula, "out.q")->format,
                          !zero_point          ? NULL
                          : zero_point->format ? zero_point->format
                                               : input,
                          &to->packing, error));
    to->recipe.packing = NULL;
    to->call.recipe = &to->recipe;
    to->call.operands = to->operands;
    to->call.operand_count = 0;
    pass_on(to, "in.counts", qc_call_operand(call, "in.counts"));
    for (int i = 0; i < formula->symbol_count; i++) {
        const qc_symbol *symbol = &formula->symbols[i];
        const qc_tensor *tensor = qc_call_operand(call, symbol->name);
        int part = part_named(symbol->name, to->packing);
        pass_on(to, symbol->name, part == PARTS ? tensor : &to->logical[part]);
        if (part == PARTS)
            continue;
        to->logical[part] = qc_formula_tensor(formula, symbol, &to->recipe, call->in_x);
        TRY(qc_expect(tensor, symbol->name, qc_stored_tensor(to->packing, symbol->name, to->logical[part]),
                      part == CODES ? STRIDED : DENSE, error));
        to->stored[part] = tensor;
        to->logical[part].data = tensor->data; /* only for the check below, which reads none of it */
    }
    TRY(qc_check_formula_call(&to->call, error));
    for (int i = 0; i < PARTS; i++)
        to->logical[i].data = NULL;
    return QC_OK;
}

bool qc_packs_outputs(const qc_call *call) {
    return qc_has_formula(call) && call->recipe->packing;
}

qc_status qc_check_packed_call(const qc_call *call, qc_error *error) {
    qc_formula formula;
    unpacked_call unpacked;
    return unpack_call(call, &formula, &unpacked, error);
}

qc_status qc_quantize_and_pack(const qc_call *call, qc_quantize_step quantize, const void *context,
                               qc_error *error) {
    qc_formula formula;
    unpacked_call u;
    TRY(unpack_call(call, &formula, &u, error));
    qc_status status = allocate_parts(u.logical, error);
    if (status == QC_OK)
        status = quantize(&u.call, context, error);
    if (status == QC_OK) {
        qc_pack(&u.packing->codes, &u.logical[CODES], u.stored[CODES]);
        if (u.stored[ZERO_POINTS])
            qc_pack(&u.packing->zero_points, &u.logical[ZERO_POINTS], u.stored[ZERO_POINTS]);
        if (u.stored[SCALES])
            transpose(&u.logical[SCALES], u.stored[SCALES]);
    }
    free_parts(u.logical);
    return status;
}

static void decode_through(qc_decoder parts, const qc_tensor *logical, qc_decode_step decode, const void *context) {
    const qc_tensor *x = parts.x;
    qc_unpack(&parts.packing->codes, parts.q.tensor, &logical[CODES]);
    parts.q.tensor = &logical[CODES];
    if (logical[ZERO_POINTS].type) {
        qc_unpack(&parts.packing->zero_points, parts.zero_point.tensor, &logical[ZERO_POINTS]);
        parts.zero_point.tensor = &logical[ZERO_POINTS];
    }
    if (logical[SCALES].type) {
        transpose(parts.scale.tensor, &logical[SCALES]);
        parts.scale.tensor = &logical[SCALES];
    }
    if (logical[VALUES].type)
        parts.x = &logical[VALUES];
    parts.packing = NULL;
    decode(&parts, context);
    if (logical[VALUES].type)
        transpose(&logical[VALUES], x);
}

qc_status qc_unpack_and_decode(const qc_call *call, qc_decode_step decode, const void *context, qc_error *error) {
    qc_decoder parts;
    TRY(qc_bind_decoder(call, &parts, error));
    if (!parts.packing) {
        decode(&parts, context);
        return QC_OK;
    }
    if (parts.zero_point.format && parts.packing->zero_points.less)
        parts.zero_point.format = qc_format_find("u8");
    qc_tensor logical[PARTS] = {qc_operand_tensor(&parts.q)};
    if (parts.zero_point.format)
        logical[ZERO_POINTS] = qc_operand_tensor(&parts.zero_point);
    if (parts.scale.format && parts.packing->transposed_scales)
        logical[SCALES] = qc_operand_tensor(&parts.scale);
    if (parts.packing->transposed_output)
        logical[VALUES] = qc_stored_tensor(parts.packing, "out.x", *parts.x);
    qc_status status = allocate_parts(logical, error);
    if (status == QC_OK)
        decode_through(parts, logical, decode, context);
    free_parts(logical);
    return status;
}
