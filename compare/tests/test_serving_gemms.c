/* The GEMMs of serving stacks: their files say all that their ids leave out, and no judge lets a wrong one pass. */
#include "cases/elements.h"
#include "judge/judge.h"
#include "product/product.h"
#include "support.h"

static const struct {
    const char *id;       /* with every key */
    const char *short_id; /* as a user might write it beside the tensors */
} forms[] = {
    {"gemm:a=int8,out=i32,zero_point_b=tensor", "gemm:scaling=none"},
    {"gemm:a=int8,scaling=row,epilogue=bias,zero_point_a=row,alpha=b-first,fused=1",
     "gemm:scaling=row,epilogue=bias"},
    {"gemm:scaling=tensor,out=e4m3,scale_d=1", "gemm:scaling=tensor"},
    {"gemm:scaling=tensor-row", "gemm:scaling=row"},
    {"gemm:scaling=row-tensor", "gemm:scaling=tensor"},
    {"gemm:scaling=block1x128,out=f32", "gemm:scaling=block1x128"},
    {"gemm:scaling=nvfp4-weights,a=f16", "gemm:scaling=nvfp4-weights"},
    {"gemm:scaling=int4-weights,b=uint4,zero_point_b=block,weight_block=32,weight_scales=f32",
     "gemm:scaling=int4-weights,b=uint4"},
    {"grouped-gemm:form=masked,scaling=block128,group_m=5/0/12", "grouped-gemm:scaling=block128"},
    {"grouped-gemm:form=shuffled,scaling=block1x128,group_align=2,group_m=3/0/5",
     "grouped-gemm:scaling=block1x128"},
};

static test_case *case_number(int index) {
    return case_of(printed("%s,model=hopper,shape=12x32x256", forms[index].id));
}

static bool copy_out(const tensor_list *list, const stored_tensor *tensor, void *to, qc_error *error) {
    (void)list, (void)error;
    memcpy(to, tensor->data, (size_t)tensor->bytes);
    return true;
}

static bool bind_as(const char *id, const operands *set, vector *bound, qc_error *error) {
    stored_tensor *items = scratch(set->count * sizeof *items);
    for (size_t i = 0; i < set->count; i++) {
        named_tensor named = describe_for_file(&set->items[i]);
        items[i] =
            (stored_tensor){printed("%s", named.name), .bytes = named.bytes, .data = set->items[i].tensor.data};
        ck_assert(set_dtype(&items[i], named.dtype, error));
        for (int d = 0; d < named.shape.rank; d++)
            ck_assert(add_dimension(&items[i], named.shape.dims[d], error));
    }
    return bind_tensors(id, &(tensor_list){items, set->count, copy_out}, OUTPUTS_NEEDED, bound, error);
}

/* Under the short id, with or without the arithmetic. */
static verdict verdict_as_file(int index, const operands *set, const char *more_keys, qc_judged *judged) {
    vector v;
    qc_error error;
    qc_result result = blank_result();
    EXPECT(bind_as(printed("%s%s", forms[index].short_id, more_keys), set, &v, &error), "%s", error.message);
    EXPECT(judge_stored_outputs(&v.c, &v.set, NULL, &result, &error), "%s", error.message);
    verdict given = result.verdict;
    *judged = result.judged;
    free_result(&result);
    vector_free(&v);
    return given;
}

/* The index of the first output that is judged. */
static int64_t first_judged(const test_case *c, const operands *set) {
    uint8_t *exempt = exempt_mask(c, set, main_output(set), STRICT);
    int64_t index = 0;
    while (exempt && exempt[index])
        index++;
    free(exempt);
    return index;
}

START_TEST(the_tensors_say_the_rest_and_every_bit_is_accounted_for) {
    operands set = solved(case_number(_i));
    qc_judged judged;
    ck_assert_int_eq(verdict_as_file(_i, &set, "", &judged), PASS);
    ck_assert(judged == QC_JUDGED_EXACT || judged == QC_JUDGED_IDENTIFIED);
}
END_TEST

START_TEST(zeros_and_one_wrong_sign_do_not_pass) {
    const test_case *c = case_number(_i);
    operands set = solved(c);
    const operand *d = main_output(&set);
    int64_t at = first_judged(c, &set);
    qc_judged judged;
    put_code_at(d, at, code_of(d, at) ^ 1U << (qc_format_bits(d->format) - 1));
    ck_assert_int_eq(verdict_as_file(_i, &set, "", &judged), WRONG);
    ck_assert_int_eq(verdict_as_file(_i, &set, ",model=hopper", &judged), WRONG);
    memset(d->tensor.data, 0, (size_t)operand_bytes(d));
    ck_assert_int_eq(verdict_as_file(_i, &set, "", &judged), WRONG);
}
END_TEST

/* What the bound must allow: sums that no search would try. */
START_TEST(an_unusual_order_is_not_failed) {
    const test_case *usual = case_number(_i);
    if (has_integer_factors(usual))
        return;
    bool by_blocks = product_of(usual)->gemm.scaling == QC_SCALING_BLOCK128 ||
                     product_of(usual)->gemm.scaling == QC_SCALING_BLOCK1X128;
    const char *order = by_blocks                    ? "promote=8"
                        : has_integer_weights(usual) ? "promote=8,scale_at=chains"
                                                     : "promote=24";
    operands set = solved(case_of(printed("%s,model=hopper,L=7,%s,shape=12x32x256", forms[_i].id, order)));
    qc_judged judged;
    ck_assert_int_ne(verdict_as_file(_i, &set, "", &judged), WRONG);
}
END_TEST

START_TEST(rows_of_no_expert_may_hold_anything) {
    const test_case *c = case_number(LENGTH(forms) - 1 - _i);
    operands set = solved(c);
    const operand *d = main_output(&set);
    uint8_t *exempt = keep(exempt_mask(c, &set, d, STRICT));
    int64_t idle = 0;
    for (int64_t i = 0; i < element_count(d); idle += exempt[i++])
        if (exempt[i])
            put_code_at(d, i, random_bits() >> 16);
    ck_assert_int_eq(idle, INT64_C(32) * (_i ? 3 * 12 - 17 : 12 - 8));
    qc_judged judged;
    ck_assert_int_eq(verdict_as_file(LENGTH(forms) - 1 - _i, &set, "", &judged), PASS);
    ck_assert_int_eq(verdict_as_file(LENGTH(forms) - 1 - _i, &set, ",model=hopper", &judged), PASS);
}
END_TEST

START_TEST(rows_of_no_expert_are_not_counted_as_compared) {
    test_case *c = case_of(printed("grouped-gemm:form=masked,model=hopper,group_m=0/%d,shape=4x16x32", _i));
    operands set = solved(c);
    qc_result result = blank_result();
    ck_assert(judge_stored_outputs(c, &set, NULL, &result, &(qc_error){0}));
    ck_assert_int_eq(result.compared, INT64_C(16) * _i);
    free_result(&result);
}
END_TEST

static const struct {
    int64_t form;
    const char *tensor;
    int64_t first_entry;
    int64_t rows; /* if not 0, the tensor claims this many */
    const char *words;
} contradictions[] = {
    {8, "in.counts", 13, 0, "expert 0 a count of 13, and it has 12 rows"},
    {8, "in.counts", -1, 0, "a count of -1"},
    {9, "in.row_groups", 3, 0, "row 0 the expert 3, and there are only 0 to 2"},
    {9, "in.row_groups", -2, 0, "row 0 the expert -2"},
    {1, "in.zero_point_a", 0, 5, "'in.zero_point_a' is I32 [5,1], but the case needs i32 [12,1]"},
    {7, "in.zero_point_b", 0, 16, "the case needs i32 [32,8]"},
};

START_TEST(operands_that_contradict_each_other_are_refused) {
    operands set = solved(case_number((int)contradictions[_i].form));
    operand *item = (operand *)find_operand(&set, contradictions[_i].tensor);
    put_code_at(item, 0, (uint32_t)contradictions[_i].first_entry);
    item->tensor.rows = contradictions[_i].rows ? contradictions[_i].rows : item->tensor.rows;
    qc_error error;
    ck_assert(!bind_as(forms[contradictions[_i].form].short_id, &set, &(vector){0}, &error));
    expect_text(error.message, contradictions[_i].words);
}
END_TEST

static const char *const bad_ids[][2] = {
    {"grouped-gemm:form=masked,group_m=9,shape=8x16x32", "would end at row 9 of 8"},
    {"grouped-gemm:form=contiguous,group_m=1/1,shape=128x16x32", "would end at row 129 of 128"},
    {"grouped-gemm:form=contiguous,groups=2,shape=128x16x32", "groups times group_align"},
    {"gemm:zero_point_a=row,shape=8x16x32", "goes with integers"},
    {"gemm:a=int8,zero_point_b=block,shape=8x16x32", "tensor or row for int8"},
    {"gemm:scale_d=1,shape=8x16x32", "needs an FP8 output"},
};

START_TEST(so_are_keys) {
    qc_error error;
    ck_assert(!case_from_id(bad_ids[_i][0], scratch(sizeof(test_case)), &error));
    expect_text(error.message, bad_ids[_i][1]);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, the_tensors_say_the_rest_and_every_bit_is_accounted_for, forms);
    add_table_test(tests, zeros_and_one_wrong_sign_do_not_pass, forms);
    add_table_test(tests, an_unusual_order_is_not_failed, forms);
    tcase_add_loop_test(tests, rows_of_no_expert_may_hold_anything, 0, 2);
    tcase_add_loop_test(tests, rows_of_no_expert_are_not_counted_as_compared, 0, 2);
    add_table_test(tests, operands_that_contradict_each_other_are_refused, contradictions);
    add_table_test(tests, so_are_keys, bad_ids);
}
