/* Vector files as users save them: other shapes and types are read, and nothing is passed over in silence. */
#include "support.h"

#define MXFP4 "quantize:recipe=mx,element=e2m1,input=f32"
#define CHECK "quantcheck check v"

/* One operand as an integer for each code, or for each byte if `in_pairs`. */
typedef struct restyling {
    const char *operand, *name, *dtype;
    qc_shape shape;
    bool in_pairs;
} restyling;

static named_tensor restyled(const operand *item, restyling how) {
    size_t width = (size_t)strtol(how.dtype + 1, NULL, 10) / 8;
    int64_t count = how.in_pairs ? operand_bytes(item) : item->tensor.rows * item->tensor.cols;
    char *data = scratch((size_t)count * width);
    for (int64_t i = 0; i < count; i++) {
        int64_t code = how.in_pairs
                           ? ((const uint8_t *)item->tensor.data)[i]
                           : qc_load(&item->tensor, item->format, i / item->tensor.cols, i % item->tensor.cols);
        code = how.dtype[0] == 'I' && same(item->format->name, "int8") ? (int8_t)code : code;
        memcpy(data + (size_t)i * width, &code, width);
    }
    return (named_tensor){how.name ? how.name : item->name, how.dtype, how.shape, data, count * (int64_t)width};
}

/* Saves right outputs under an id with no shape. `damage` flips bits of the restyled tensor's first byte. */
static void save(const char *id, const char *shape, restyling how, uint8_t damage) {
    operands set = solved(case_of(printed("%s,shape=%s", id, shape)));
    named_tensor tensors[MAX_OPERANDS];
    uint8_t *data = NULL;
    for (size_t i = 0; i < set.count; i++) {
        bool chosen = starts_with(set.items[i].name, how.operand);
        tensors[i] = chosen ? restyled(&set.items[i], how) : describe_for_file(&set.items[i]);
        data = chosen ? (uint8_t *)tensors[i].data : data;
    }
    ck_assert_ptr_nonnull(data);
    *data ^= damage;
    json_t *metadata = json_pack("{ss}", "case", id);
    ck_assert(write_safetensors("v", metadata, tensors, set.count, &(qc_error){0}));
    json_decref(metadata);
}

static const struct {
    const char *id, *shape;
    restyling how;
} forms[] = {
    {MXFP4, "8x64", {"out.scale", NULL, "U8", {1, {16}}}},
    {MXFP4, "8x64", {"out.scale", NULL, "U8", {3, {8, 2, 1}}}},
    {MXFP4, "8x64", {"out.scale", NULL, "I64", {2, {16, 1}}}},
    {MXFP4, "8x64", {"out.q", NULL, "U8", {3, {8, 2, 16}}, true}},
    {MXFP4, "8x64", {"out.q", NULL, "I32", {2, {8, 32}}, true}},
    {MXFP4, "8x64", {"out.q", NULL, "U8", {2, {8, 64}}}},
    {MXFP4, "3x7", {"out.q", NULL, "I64", {2, {3, 7}}}},
    {"quantize:recipe=token,element=int8", "4x8", {"out.q", NULL, "I32", {2, {4, 8}}}},
    {"cast:element=e4m3", "4x8", {"out.q", NULL, "U64", {2, {4, 8}}}},
    {"dequantize:recipe=mx,element=e2m1", "8x64", {"in.q", NULL, "U8", {2, {8, 64}}}},
    {"gemm:scaling=mx,a=e2m1,b=e4m3,model=exact", "4x16x64", {"in.a", NULL, "U8", {2, {4, 64}}}},
};

START_TEST(another_form_of_the_same_elements_is_judged) {
    save(forms[_i].id, forms[_i].shape, forms[_i].how, 0);
    expect_last_line(expect_exit(0, CHECK), "1 passed, 0 failed, 0 skipped");
    save(forms[_i].id, forms[_i].shape, forms[_i].how, 4);
    expect_exit(1, CHECK);
}
END_TEST

START_TEST(what_is_no_such_form_is_refused) {
    save(MXFP4, "2x256", (restyling){"out.scale", NULL, "U8", {2, {8, 2}}}, 0);
    expect_usage_error(CHECK, "[8,2], but the case needs");
    save(MXFP4, "8x64", (restyling){"out.q", NULL, "U8", {2, {8, 64}}}, 16);
    expect_usage_error(CHECK, "no code of 4 bits");
}
END_TEST

static const char *const misspellings[] = {"out_q", "q",         "OUT.Q",  "output.q",
                                           "q_out", "out_codes", " out.q", "outq"};

START_TEST(a_misspelt_output_is_an_error) {
    save(MXFP4, "8x64", (restyling){"out.q", misspellings[_i], "U8", {2, {8, 64}}}, 1);
    expect_usage_error(CHECK, "did you mean 'out.q'?");
}
END_TEST

START_TEST(an_output_that_is_left_out_is_named) {
    save(MXFP4, "8x64", (restyling){"out.q", "notes", "U8", {2, {8, 64}}}, 1);
    outcome ran = expect_exit(0, CHECK);
    expect_text(ran.out, "not compared, since the file lacks it: out.q");
    expect_text(ran.out, "1 with an output that was not compared");
    expect_text(expect_exit(0, "quantcheck explain v").out, "lacks it: out.q");
}
END_TEST

START_TEST(a_misnamed_file_in_a_hex_folder_is_an_error) {
    expect_exit(0, "quantcheck export " MXFP4 ",shape=2x32 --hex --out . && mv quantize* v && cd v && "
                   "cp expected.scale.hex out.scale.hex && echo >out.log");
    static const char *const names[] = {"out.q.txt", "out_q.hex", "q.mem", "out.q", "out.q.hex.gz"};
    for (int i = 0; i < LENGTH(names); i++) {
        expect_usage_error(printed("echo 0 >v/%s; " CHECK, names[i]), "name it out.q.hex");
        expect_exit(0, printed("cp v/expected.q.hex v/out.q.hex && " CHECK " && rm v/out.q.hex v/%s", names[i]));
    }
}
END_TEST

START_TEST(empty_files_and_unanswered_exports_are_no_plain_passes) {
    expect_exit(0, "quantcheck export 'cast:shape=0/2x4' --out exported");
    outcome ran = expect_exit(0, "quantcheck check exported");
    expect_last_line(ran, "1 passed, 0 failed, 1 skipped");
    expect_text(ran.out, "no elements");
    expect_text(ran.out, "UNANSWERED: 1 of");
    ck_assert(!strstr(ran.out, "1 exact"));
    expect_text(expect_exit(0, "quantcheck check exported --backend '" FAULTY_BACKEND "'").out, "1 exact");
    expect_exit(2, "quantcheck export cast:shape=0x4 --out empty && quantcheck check empty");
}
END_TEST

#define NPZ "'" FIXTURES "/npz'/"

START_TEST(numpys_archives_are_read) {
    expect_last_line(expect_exit(0, "quantcheck check " NPZ), "2 passed, 0 failed, 0 skipped");
    expect_exit(1, "quantcheck check --case cast:element=e5m2 " NPZ "compressed.npz");
    expect_text(expect_exit(0, "PATH=${PATH%%:*} quantcheck accuracy --recipe mxfp4 " NPZ "plain.npz").out,
                "skipped out.q: I64");
    expect_exit(0, "quantcheck apply cast " NPZ "compressed.npz --tensor in.x --out q");
}
END_TEST

START_TEST(no_damage_to_an_archive_goes_unnoticed_or_does_harm) {
    contents whole = read_file(FIXTURES "/npz/compressed.npz");
    vector right;
    qc_error error;
    ck_assert(vector_load(FIXTURES "/npz/compressed.npz", &right, &error));
    for (size_t i = 0; i < whole.size; i++) {
        whole.bytes[i] ^= (char)0x81;
        write_file("v", whole.bytes, whole.size);
        whole.bytes[i] ^= (char)0x81;
        vector v;
        if (!vector_load("v", &v, &error))
            continue;
        for (size_t n = 0; n < v.set.count; n++)
            ck_assert_mem_eq(v.set.items[n].tensor.data, right.set.items[n].tensor.data,
                             (size_t)operand_bytes(&right.set.items[n]));
        vector_free(&v);
    }
    vector_free(&right);
}
END_TEST

START_TEST(more_files_than_descriptors_are_read) {
    for (int i = 0; i < 100; i++)
        write_raw_npy(printed("%d.npy", i), 1, "{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}",
                      (float[]){1, 3}, 8);
    expect_last_line(expect_exit(0, "ulimit -n 64; PATH=${PATH%%:*} quantcheck accuracy . --recipe mxfp4"),
                     "100 passed, 0 failed, 0 skipped");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, another_form_of_the_same_elements_is_judged, forms);
    tcase_add_test(tests, what_is_no_such_form_is_refused);
    add_table_test(tests, a_misspelt_output_is_an_error, misspellings);
    tcase_add_test(tests, an_output_that_is_left_out_is_named);
    tcase_add_test(tests, a_misnamed_file_in_a_hex_folder_is_an_error);
    tcase_add_test(tests, empty_files_and_unanswered_exports_are_no_plain_passes);
    tcase_add_test(tests, numpys_archives_are_read);
    tcase_add_test(tests, no_damage_to_an_archive_goes_unnoticed_or_does_harm);
    tcase_add_test(tests, more_files_than_descriptors_are_read);
}
