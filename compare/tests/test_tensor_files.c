/* The safetensors and .npy readers, on files that are written byte by byte. */
#include "support.h"

static const float six[] = {0, 1, 2, 3, 4, 5};

static tensor_file opened(const char *path) {
    tensor_file file;
    qc_error error;
    EXPECT(tensor_file_open(path, &file, &error), "%s", error.message);
    return file;
}

static void expect_tensor(const tensor_file *file, const char *name, const char *dtype, const void *bytes,
                          size_t size) {
    const stored_tensor *tensor = tensor_file_find(file, name);
    EXPECT(tensor, "%s is missing", name);
    ck_assert_str_eq(tensor->dtype, dtype);
    void *read = scratch(size);
    ck_assert(tensor_file_read(file, tensor, read, &(qc_error){0}));
    ck_assert_mem_eq(read, bytes, size);
}

static void expect_unreadable(const char *path, const char *cause) {
    tensor_file file;
    qc_error error;
    EXPECT(!tensor_file_open(path, &file, &error), "it opened, though '%s' was due", cause);
    expect_text(error.message, path);
    expect_text(error.message, cause);
}

START_TEST(safetensors_may_be_unaligned_scalar_empty_and_packed) {
    write_raw_safetensors("t",
                          "{'w':{'dtype':'F32','shape':[],'data_offsets':[3,7]},'__metadata__':{'case':'cast'},"
                          "'none':{'dtype':'BF16','shape':[0,4],'data_offsets':[3,3]},"
                          "'fp4':{'dtype':'F4','shape':[1,6],'data_offsets':[0,3]}}   ",
                          "abc\0\0\x80\x3F", 7);
    tensor_file file = opened("t");
    ck_assert_uint_eq(file.count, 3);
    ck_assert_str_eq(get_string(file.metadata, "case"), "cast");
    expect_tensor(&file, "w", "F32", &six[1], 4);
    expect_tensor(&file, "fp4", "F4", "abc", 3);
    ck_assert_int_eq(tensor_file_find(&file, "fp4")->elements, 6);
    ck_assert_int_eq(tensor_file_find(&file, "none")->elements, 0);
    ck_assert_ptr_null(tensor_file_find(&file, "other"));
    tensor_file_close(&file);
}
END_TEST

static const char *const bad_safetensors[][2] = {
    {"[1,2]", "JSON"},
    {"{'a':", "JSON"},
    {"{'a':{'dtype':'F32'}}", "shape"},
    {"{'a':{'dtype':'F31','shape':[1],'data_offsets':[0,4]}}", "F31"},
    {"{'a':{'dtype':'F32','shape':[7],'data_offsets':[0,28]}}", "truncated"},
    {"{'a':{'dtype':'F32','shape':[2],'data_offsets':[0,4]}}", "bytes"},
    {"{'a':{'dtype':'F32','shape':[1],'data_offsets':[8,4]}}", "reversed"},
    {"{'a':{'dtype':'F32','shape':[-1],'data_offsets':[0,4]}}", "negative"},
    {"{'a':{'dtype':'U8','shape':[4294967296,4294967296],'data_offsets':[0,0]}}", "2^48"},
    {"{'a':{'dtype':'U8','shape':[1,1,1,1,1,1,1,1,1],'data_offsets':[0,1]}}", "dimensions"},
    {"{'a':{'dtype':'U8','shape':[4],'data_offsets':[0,4]},'b':{'dtype':'U8','shape':[4],'data_offsets':[3,7]}}",
     "overlap"},
};

START_TEST(bad_safetensors_are_refused) {
    write_raw_safetensors("bad.safetensors", bad_safetensors[_i][0], six, sizeof six);
    expect_unreadable("bad.safetensors", bad_safetensors[_i][1]);
}
END_TEST

START_TEST(a_file_with_no_tensors_has_none) {
    write_raw_safetensors("t", "{}", "", 0);
    tensor_file file = opened("t");
    ck_assert_ptr_null(tensor_file_find(&file, "a"));
    tensor_file_close(&file);
}
END_TEST

static const char *npy_header(const char *descr, const char *fortran, const char *shape) {
    return printed("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", descr, fortran, shape);
}

START_TEST(a_file_cut_at_any_byte_is_refused) {
    if (_i)
        write_raw_npy("whole", 1, npy_header("<f4", "False", "(6,)"), six, sizeof six);
    else
        write_raw_safetensors("whole", "{'a':{'dtype':'F32','shape':[6],'data_offsets':[0,24]}}", six, sizeof six);
    contents whole = read_file("whole");
    for (size_t size = 0; size < whole.size; size++) {
        write_file("cut", whole.bytes, size);
        expect_unreadable("cut", size < 8 ? "short" : "truncated");
    }
}
END_TEST

static const char *const descrs[][3] = {
    {"<f4", "F32", "(6,)"},      {"<f2", "F16", "(2, 6)"},  {"<V2", "BF16", "(12,)"}, {"|V2", "BF16", "(2, 2, 3)"},
    {"<f1", "F8_E5M2", "(24,)"}, {"|V1", "U8", "(24,)"},    {"|u1", "U8", "(4, 6)"},  {"|i1", "I8", "(24,)"},
    {"<u2", "U16", "(12,)"},     {"<i2", "I16", "(12, 1)"},
};

START_TEST(npy_types_in_each_version) {
    write_raw_npy("w.npy", 1 + _i % 3, npy_header(descrs[_i][0], "False", descrs[_i][2]), six, sizeof six);
    tensor_file file = opened("w.npy");
    expect_tensor(&file, "w", descrs[_i][1], six, sizeof six);
    tensor_file_close(&file);
}
END_TEST

START_TEST(npy_in_fortran_order_and_f64_arrives_as_row_major_f32) {
    const double columns[] = {0, 3, 1, 4, 2, 5};
    write_raw_npy("w.npy", 1, npy_header("<f8", "True", "(2, 3)"), columns, sizeof columns);
    tensor_file file = opened("w.npy");
    expect_tensor(&file, "w", "F64", six, sizeof six);
    tensor_file_close(&file);

    const uint8_t cube[] = {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11};
    write_raw_npy("w.npy", 1, npy_header("|u1", "True", "(2, 3, 2)"), cube, sizeof cube);
    file = opened("w.npy");
    expect_tensor(&file, "w", "U8", (const uint8_t[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 12);
    tensor_file_close(&file);
}
END_TEST

static const char *const bad_npy[][3] = {
    {">f4", "(6,)", "big-endian"},
    {"<f4", "(2 3)", "shape"},
    {"|O", "(6,)", "plain numbers"},
    {"<U1", "(6,)", "text"},
    {"<f4", "(-6,)", "shape"},
    {"<f4", "6", "shape"},
    {"<f4", "(99999999999999999999,)", "2^48"},
};

START_TEST(bad_npy_is_refused) {
    write_raw_npy("bad.npy", 1, npy_header(bad_npy[_i][0], "False", bad_npy[_i][1]), six, sizeof six);
    expect_unreadable("bad.npy", bad_npy[_i][2]);
}
END_TEST

START_TEST(other_things_are_named) {
    write_string("pointer", "version 1 of a large file's pointer\n");
    write_string("archive", "PK\3\4 and so on");
    expect_unreadable("pointer", "LFS");
    expect_unreadable("archive", "zip");
    expect_unreadable(".", "folder");
    expect_unreadable("absent", "No such file");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, safetensors_may_be_unaligned_scalar_empty_and_packed);
    add_table_test(tests, bad_safetensors_are_refused, bad_safetensors);
    tcase_add_test(tests, a_file_with_no_tensors_has_none);
    tcase_add_loop_test(tests, a_file_cut_at_any_byte_is_refused, 0, 2);
    add_table_test(tests, npy_types_in_each_version, descrs);
    tcase_add_test(tests, npy_in_fortran_order_and_f64_arrives_as_row_major_f32);
    add_table_test(tests, bad_npy_is_refused, bad_npy);
    tcase_add_test(tests, other_things_are_named);
}
