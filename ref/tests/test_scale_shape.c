/* The types and shapes that frameworks give to scales. */
#include "calls.h"

static const char *shape_of(const qc_recipe *recipe, qc_direction direction, qc_shape data, bool padded) {
    qc_shape scales;
    ck_assert_int_eq(qc_scale_shape(recipe, direction, &data, padded, &scales, NULL), QC_OK);
    const char *shown = "";
    for (int i = 0; i < scales.rank; i++)
        shown = printed("%s%s%d", shown, i ? "," : "", (int)scales.dims[i]);
    return shown;
}

static const struct {
    qc_shape data;
    const char *rowwise_padded, *rowwise, *columnwise_padded, *columnwise;
} shapes[] = {
    {{2, {32, 32}}, "128,4", "32,1", "4,128", "1,32"},
    {{2, {160, 2880}}, "256,92", "160,90", "8,2944", "5,2880"},
    {{3, {2, 32, 64}}, "2,64,4", "2,32,2", "2,2,128", "2,1,64"},
    {{3, {4, 256, 96}}, "4,256,4", "4,256,3", "4,8,128", "4,8,96"},
    {{4, {2, 2, 64, 160}}, "2,2,64,8", "2,2,64,5", "2,2,2,256", "2,2,2,160"},
    {{3, {3, 32, 64}}, "128,4", "3,32,2", "4,128", "3,1,64"},
};

START_TEST(mx_scales) {
    const qc_recipe *mx = recipe_named("mx");
    ck_assert_str_eq(shape_of(mx, QC_ROWWISE, shapes[_i].data, true), shapes[_i].rowwise_padded);
    ck_assert_str_eq(shape_of(mx, QC_ROWWISE, shapes[_i].data, false), shapes[_i].rowwise);
    ck_assert_str_eq(shape_of(mx, QC_COLUMNWISE, shapes[_i].data, true), shapes[_i].columnwise_padded);
    ck_assert_str_eq(shape_of(mx, QC_COLUMNWISE, shapes[_i].data, false), shapes[_i].columnwise);
}
END_TEST

START_TEST(no_scaling_and_per_tensor_scaling_have_one_scale) {
    const qc_recipe *recipes[] = {NULL, recipe_named("tensor"), recipe_named("delayed")};
    for (int i = 0; i < LENGTH(recipes); i++) {
        ck_assert_str_eq(shape_of(recipes[i], QC_ROWWISE, shapes[2].data, true), "1");
        ck_assert_str_eq(shape_of(recipes[i], QC_COLUMNWISE, shapes[2].data, false), "1");
        ck_assert_str_eq(qc_scale_format(recipes[i])->name, "f32");
    }
}
END_TEST

START_TEST(block_scales_have_their_own_types_and_round_their_counts_up) {
    const qc_shape data = {2, {3, 129}};
    ck_assert_str_eq(qc_scale_format(recipe_named("mx"))->name, "e8m0");
    ck_assert_str_eq(qc_scale_format(recipe_named("nvfp4"))->name, "e4m3");
    ck_assert_str_eq(qc_scale_format(recipe_named("block"))->name, "f32");
    ck_assert_str_eq(shape_of(recipe_named("mx"), QC_ROWWISE, data, false), "3,5");
    ck_assert_str_eq(shape_of(recipe_named("nvfp4"), QC_ROWWISE, data, false), "3,9");
    ck_assert_str_eq(shape_of(recipe_named("block"), QC_ROWWISE, data, false), "3,2");
    ck_assert_str_eq(shape_of(recipe_named("token"), QC_ROWWISE, data, false), "3,1");
}
END_TEST

START_TEST(bad_shapes_are_refused) {
    const qc_shape bad[] = {{0}, {QC_MAX_RANK + 1}, {2, {-1, 4}}, {2, {INT64_MAX, INT64_MAX}}};
    for (int i = 0; i < LENGTH(bad); i++)
        ck_assert_int_eq(qc_scale_shape(recipe_named("mx"), QC_ROWWISE, &bad[i], true, &(qc_shape){0}, NULL),
                         QC_INVALID);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, mx_scales, shapes);
    tcase_add_test(tests, no_scaling_and_per_tensor_scaling_have_one_scale);
    tcase_add_test(tests, block_scales_have_their_own_types_and_round_their_counts_up);
    tcase_add_test(tests, bad_shapes_are_refused);
}
