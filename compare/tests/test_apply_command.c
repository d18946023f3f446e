/* `apply`: one case on a user's tensor. */
#include "files/vector.h"
#include "support.h"

static const float weights[] = {1, 12, -3, 0, 0.5F, 6, -1, 2};

static void write_weights(void) {
    write_raw_npy("w.npy", 1, "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 4), }", weights,
                  sizeof weights);
}

static void expect_output(const char *name, const char *bytes, size_t size) {
    vector saved;
    qc_error error;
    EXPECT(vector_load("q.safetensors", &saved, &error), "%s", error.message);
    ck_assert_mem_eq(tensor_of(&saved.set, name)->data, bytes, size);
    vector_free(&saved);
}

START_TEST(an_npy_becomes_a_vector_file_that_passes_check) {
    write_weights();
    expect_exit(0, printed("quantcheck apply quantize:recipe=mx,element=e2m1 w.npy --out q.safetensors %s",
                           _i ? "--backend cpu" : ""));
    expect_output("out.scale", "\x80\x7F", 2);
    expect_output("out.q", "\x71\x0B\x71\x4A", 4);
    expect_last_line(expect_exit(0, "quantcheck check q.safetensors"), "1 passed, 0 failed, 0 skipped");
}
END_TEST

START_TEST(one_tensor_of_several_must_be_named) {
    write_raw_safetensors("model",
                          "{'first':{'dtype':'F32','shape':[4],'data_offsets':[0,16]},"
                          "'second':{'dtype':'F32','shape':[4],'data_offsets':[16,32]}}",
                          weights, sizeof weights);
    const char *command = "quantcheck apply cast:element=e2m1 model --out q.safetensors";
    expect_usage_error(command, "--tensor");
    expect_usage_error(printed("%s --tensor secnod", command), "second");
    expect_exit(0, printed("%s --tensor second", command));
    expect_output("out.q", "\x71\x4A", 2);
}
END_TEST

START_TEST(an_ambiguous_type_must_be_named) {
    write_raw_npy("w.npy", 1, "{'descr': '<u2', 'fortran_order': False, 'shape': (1,), }", "\x00\x3C", 2);
    expect_usage_error("quantcheck apply cast:element=e4m3 w.npy --out q.safetensors", "input=");
    expect_exit(0, "quantcheck apply cast:element=e4m3,input=f16 w.npy --out q.safetensors");
    expect_output("out.q", "\x38", 1);
}
END_TEST

START_TEST(only_its_own_output_is_replaced) {
    write_weights();
    contents before = read_file("w.npy");
    expect_usage_error("quantcheck apply cast w.npy --out w.npy", "w.npy");
    ck_assert_mem_eq(read_file("w.npy").bytes, before.bytes, before.size);
    expect_exit(0, "quantcheck apply cast:element=e4m3 w.npy --out q.safetensors");
    expect_exit(0, "quantcheck apply cast:element=int8 w.npy --out q.safetensors");
    expect_output("out.q", "\x01\x0C\xFD", 3);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_loop_test(tests, an_npy_becomes_a_vector_file_that_passes_check, 0, 2);
    tcase_add_test(tests, one_tensor_of_several_must_be_named);
    tcase_add_test(tests, an_ambiguous_type_must_be_named);
    tcase_add_test(tests, only_its_own_output_is_replaced);
}
