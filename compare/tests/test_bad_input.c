/* Damaged files, and sizes past memory, give exit status 2 and one line with the file and the cause, within 1 GB.
 */
#include <unistd.h>

#include "support.h"

#define CASE "{'__metadata__':{'case':'cast'},"
#define EMPTY(name, dtype, shape) "'" name "':{'dtype':'" dtype "','shape':" shape ",'data_offsets':[0,0]}"

static const char zeros[64];

static void expect_refusal(const char *command, const char *file, const char *cause) {
    expect_text(expect_usage_error(printed(WITHIN_1_GB "quantcheck %s", command), cause).err, file);
    ck_assert(!path_exists("made") && !path_exists("quantcheck-out"));
}

/* Without taking room on the disk. */
static void lengthen(const char *path, int64_t bytes) {
    ck_assert_int_eq(truncate(path, (off_t)read_file(path).size + bytes), 0);
}

static void write_repeated(const char *path, text start, const char *piece, int count, const char *end) {
    for (int i = 0; i < count; i++)
        text_add(&start, piece);
    text_add(&start, end);
    write_file(path, start.chars, start.length);
    text_free(&start);
}

static text text_of(const char *string) {
    text made = {0};
    text_add(&made, string);
    return made;
}

static const char *const readers[] = {
    "check bad",
    "explain bad",
    "apply cast bad --out made",
    "run --input bad",
    "export --input bad --out made",
    "list cases --input bad",
    "accuracy bad",
    "accuracy --original bad",
    "accuracy --activations bad",
};

static const char *const damaged_safetensors[][2] = {
    {CASE "'in.x':{'dtype':'F32','shape':[17],'data_offsets':[0,68]}}", "truncated"},
    {CASE "'in.x':{'dtype':'F32','shape':[4],'data_offsets':[0,16]},"
          "'out.q':{'dtype':'U8','shape':[4],'data_offsets':[15,19]}}",
     "overlap"},
    {CASE EMPTY("in.x", "F32", "[4294967296,4294967296]") "}", "2^48"},
    {CASE EMPTY("in.x", "F32", "[0,4611686018427387904,4]") "}", "2^48"},
    {CASE "'in.x':{'dtype':'U8','shape':[1],'data_offsets':[0,18446744073709551615]}}", "too big"},
    {CASE EMPTY("in.x", "F32", "[0]") "," EMPTY("in.x", "F32", "[0]") "}", "duplicate"},
};

START_TEST(every_command_refuses_damaged_safetensors) {
    write_raw_safetensors("bad", damaged_safetensors[_i][0], zeros, sizeof zeros);
    for (int i = 0; i < LENGTH(readers); i++)
        expect_refusal(readers[i], "bad: ", damaged_safetensors[_i][1]);
}
END_TEST

static const char *const damaged_npy[][2] = {
    {"'fortran_order': False, 'shape': (17,)", "truncated"},
    {"'fortran_order': False, 'shape': (1099511627776,)", "truncated"},
    {"'fortran_order': True, 'shape': (4294967296, 4294967296)", "2^48"},
    {"'fortran_order': 1, 'shape': (2, 2)", "fortran_order"},
};

START_TEST(every_command_refuses_a_damaged_npy) {
    write_raw_npy("bad", 1, printed("{'descr': '<f4', %s}", damaged_npy[_i][0]), zeros, sizeof zeros);
    for (int i = 0; i < LENGTH(readers); i++)
        expect_refusal(readers[i], "bad: ", damaged_npy[_i][1]);
    ck_assert_int_eq(rename("bad", "bad.npy"), 0);
    expect_refusal("check --case cast in.x=bad.npy out.q=bad.npy", "bad.npy: ", damaged_npy[_i][1]);
}
END_TEST

START_TEST(a_tensor_past_memory_is_refused_before_it_is_read) {
    int64_t count = _i ? INT64_C(1) << 34 : 150000000;
    write_raw_safetensors(
        "bad",
        printed(CASE "'in.x':{'dtype':'F32','shape':[%" PRId64 "],'data_offsets':[0,%" PRId64 "]},"
                     "'out.q':{'dtype':'U8','shape':[%" PRId64 "],'data_offsets':[%" PRId64 ",%" PRId64 "]}}",
                count, 4 * count, count, 4 * count, 5 * count),
        "", 0);
    lengthen("bad", 5 * count);
    expect_refusal("check bad", "bad: ", "GB of memory");
    expect_refusal("explain bad", "bad: ", "GB of memory");
    expect_refusal("apply cast bad --out made", "bad: ", "GB of memory");

    write_raw_npy("x.npy", 1, printed("{'descr': '<f4', 'fortran_order': False, 'shape': (%" PRId64 ",)}", count),
                  "", 0);
    lengthen("x.npy", 4 * count);
    expect_refusal("run --input x.npy", "x.npy: ", "GB of memory");
    expect_refusal("export --input x.npy --out made", "x.npy: ", "GB of memory");
    expect_refusal("check --case cast in.x=x.npy out.q=bad", "x.npy: ", "GB of memory");
    expect_refusal(printed("check --case cast --shape %" PRId64 " in.x=bad out.q=bad", count),
                   "bad: ", "GB of memory");
}
END_TEST

START_TEST(a_small_file_cannot_ask_for_more_than_memory) {
    write_raw_safetensors(
        "bad", CASE EMPTY("in.x", "F32", "[1099511627776,0]") "," EMPTY("out.q", "U8", "[1099511627776,0]") "}", "",
        0);
    expect_refusal("check bad", "bad: ", "GB of memory");
    expect_refusal("explain bad", "bad: ", "GB of memory");
    write_raw_safetensors(
        "bad", "{" EMPTY("in.a", "BF16", "[1000000,0]") "," EMPTY("in.b", "BF16", "[1000000,0]") "}", "", 0);
    expect_refusal("apply gemm bad --out made", "bad: ", "GB of memory");
}
END_TEST

START_TEST(json_that_would_swell_past_memory_is_refused) {
    enum {
        OBJECTS = 4000000
    };
    text start = {0};
    text_add_bytes(&start, &(uint64_t){OBJECTS * strlen("{},") + strlen("{\"a\":[{}]}")}, sizeof(uint64_t));
    text_add(&start, "{\"a\":[");
    write_repeated("bad", start, "{},", OBJECTS, "{}]}");
    expect_refusal("check bad", "bad: ", "GB of memory");
    write_repeated("bad.json", text_of("{\"a\":["), "{},", OBJECTS, "{}]}\n");
    expect_refusal("accuracy bad.json", "bad.json: ", "GB of memory");
    expect_refusal("report bad.json --out made", "bad.json: line 1", "GB of memory");
}
END_TEST

static const char *const bad_sweeps[][2] = {
    {"cast:shape=1x1\ncast:shape=99999999999x99999999999", "line 2"},
    {"cast:shape=20000x20000", "GB of memory"},
    {"cast:shape=1099511627776x0", "GB of memory"},
    {"cast:shape=1..1000x1..1000", "cases"},
    {"cast:seed=0..281474976710656", "cases"},
    {"@a = @a|1\ncast:seed=@a", "includes itself"},
    {"@a = 1|1|1|1|1|1|1|1|1|1|1|1|1|1|1|1\n@b = @a|@a|@a|@a|@a|@a|@a|@a|@a|@a|@a|@a|@a|@a|@a|@a\n"
     "@c = @b|@b|@b|@b|@b|@b|@b|@b|@b|@b|@b|@b|@b|@b|@b|@b\n@d = @c|@c|@c|@c|@c|@c|@c|@c|@c|@c|@c|@c|@c|@c|@c|@c\n"
     "@e = "
     "@d|@d|@d|@d|@d|@d|@d|@d|@d|@d|@d|@d|@d|@d|@d|@d\ncast:seed=~@e|@e|@e|@e|@e|@e|@e|@e|@e|@e|@e|@e|@e|@e|@e|@e",
     "cases"},
    {"cast:shape=1x1,", "its last line"},
    {"# nothing", "no case"},
};

START_TEST(a_bad_sweep_is_refused) {
    write_string("bad", bad_sweeps[_i][0]);
    expect_refusal("run --sweep bad", "bad", bad_sweeps[_i][1]);
}
END_TEST

static const char *const text_readers[] = {
    "run --sweep bad.hex",
    "run cast:shape=1 --known-failures bad.hex",
    "report bad.hex --out made",
    "diff bad.hex bad.hex",
    "merge bad.hex",
    "check --case cast --shape 1 in.x=bad.hex out.q=bad.hex",
};

START_TEST(what_is_not_lines_of_text_is_refused) {
    write_file("bad.hex",
               "\xFF\xFE"
               "1\0\n\0",
               6);
    expect_refusal(text_readers[_i], "bad.hex: ", "UTF-16");
    write_repeated("bad.hex", text_of(""), ",,,,,,,,,,,,,,,,,,,,", 1 << 20, "\n");
    expect_refusal(text_readers[_i], "bad.hex: ", "line 1 is longer than 16 MB");
}
END_TEST

START_TEST(damaged_results_never_pass) {
    expect_exit(0, "quantcheck run --backend cpu 'cast:shape=1|2|3' --shard 1/1 --out whole");
    expect_exit(0, "head -c -20 whole/results.jsonl >cut; head -c 20 cut >start; sed '3s/.\\{9\\}$//' cut >middle");
    expect_exit(0, "sed '1s/\"planned\":3/\"planned\":\"3\"/' cut >retyped");
    expect_exit(1, "quantcheck diff whole cut");
    expect_refusal("diff cut whole", "cut: ", "truncated");
    expect_refusal("merge cut", "cut: ", "incomplete");
    expect_refusal("diff whole start", "start: line 1", "JSON");
    expect_refusal("diff whole middle", "middle: line 3", "JSON");
    expect_refusal("diff whole retyped", "retyped: line 1", "planned");
}
END_TEST

START_TEST(a_long_path_keeps_its_file_and_the_cause) {
    const char *folder = ".";
    for (int i = 0; i < 8; i++)
        folder = printed("%s/%0200d", folder, i);
    ck_assert(make_folders(folder, &(qc_error){0}));
    write_string(printed("%s/bad", folder), "short");
    expect_refusal(printed("check %s/bad", folder), "7/bad: ", "too short");
}
END_TEST

START_TEST(a_real_checkpoints_size_is_within_the_limits) {
    enum {
        TENSORS = 150000,
        BYTES = 1 << 16
    };
    text header = {0};
    text index = text_of("{\"weight_map\":");
    for (int64_t i = 0; i < TENSORS; i++) {
        const char *name =
            printed("model.layers.%" PRId64 ".mlp.experts.%" PRId64 ".down_proj.weight", i / 384, i % 384);
        text_printf(&header, "%c'%s':{'dtype':'BF16','shape':[128,256],'data_offsets':[%" PRId64 ",%" PRId64 "]}",
                    i ? ',' : '{', name, i * BYTES, (i + 1) * BYTES);
        text_printf(&index, "%c\"%s\":\"large.safetensors\"", i ? ',' : '{', name);
    }
    write_repeated("model.safetensors.index.json", index, "}", 2, "");
    write_raw_safetensors("large.safetensors", printed("%s}", header.chars), "", 0);
    text_free(&header);
    lengthen("large.safetensors", (int64_t)TENSORS * BYTES);
    expect_refusal("accuracy large.safetensors", "large.safetensors: ", "--recipe or --filter");
    outcome ran =
        expect_exit(0, WITHIN_1_GB "quantcheck accuracy . --recipe mxfp4 --filter layers.389.mlp.experts.7.");
    expect_last_line(ran, "1 passed, 0 failed, 0 skipped");
}
END_TEST

START_TEST(a_large_case_runs_within_the_limit_on_any_number_of_cores) {
    expect_exit(0, WITHIN_1_GB "quantcheck run --backend cpu quantize:recipe=mx,shape=1024x1024");
}
END_TEST

START_TEST(in_a_folder_other_arrays_are_skipped_and_damage_stops_the_run) {
    ck_assert(make_folders("dump", &(qc_error){0}));
    const char *header = "{'descr': %s, 'fortran_order': False, 'shape': (4,)}";
    write_raw_npy("dump/w.npy", 1, printed(header, "'<f4'"), (float[]){1, 2, 3, 4}, 16);
    write_raw_npy("dump/labels.npy", 1, printed(header, "'<U2'"), zeros, 32);
    write_raw_npy("dump/objects.npy", 1, printed(header, "'|O'"), zeros, 9);
    write_raw_npy("dump/records.npy", 1, printed(header, "[('a', '<f4')]"), zeros, 16);
    write_raw_npy("dump/swapped.npy", 1, printed(header, "'>f4'"), zeros, 16);
    outcome ran = expect_exit(0, "quantcheck accuracy dump --recipe mxfp4 --out out");
    expect_last_line(ran, "1 passed, 0 failed, 4 skipped");
    expect_text(ran.out, "skipped swapped: its array is big-endian");
    expect_text(read_file("out/index.html").bytes, "not of plain numbers");
    expect_refusal("accuracy dump/labels.npy", "labels.npy: ", "not of plain numbers");
    write_raw_npy("dump/cut.npy", 1, printed(header, "'<f4'"), zeros, 15);
    expect_refusal("accuracy dump", "dump/cut.npy: ", "truncated");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, every_command_refuses_damaged_safetensors, damaged_safetensors);
    add_table_test(tests, every_command_refuses_a_damaged_npy, damaged_npy);
    tcase_add_loop_test(tests, a_tensor_past_memory_is_refused_before_it_is_read, 0, 2);
    tcase_add_test(tests, a_small_file_cannot_ask_for_more_than_memory);
    tcase_add_test(tests, json_that_would_swell_past_memory_is_refused);
    add_table_test(tests, a_bad_sweep_is_refused, bad_sweeps);
    add_table_test(tests, what_is_not_lines_of_text_is_refused, text_readers);
    tcase_add_test(tests, damaged_results_never_pass);
    tcase_add_test(tests, a_long_path_keeps_its_file_and_the_cause);
    tcase_add_test(tests, a_real_checkpoints_size_is_within_the_limits);
    tcase_add_test(tests, a_large_case_runs_within_the_limit_on_any_number_of_cores);
    tcase_add_test(tests, in_a_folder_other_arrays_are_skipped_and_damage_stops_the_run);
}
