/* The files that version 0.1 wrote or read still mean the same. Never make them again: users hold their like. */
#include "support.h"

#define STORED "'" FIXTURES "/stored/0.1'/"

static contents stored(const char *name) {
    return read_file(printed(FIXTURES "/stored/0.1/%s", name));
}

START_TEST(a_sweep_gives_the_same_ids_and_each_id_the_same_bits) {
    expect_exit(0, "quantcheck run --backend cpu --sweep " STORED "cases.sweep --out now");
    ck_assert_str_eq(expect_exit(0, "quantcheck diff " STORED "run.jsonl now | grep -v timings").out,
                     "no regression, 0 fixed, 45 cases in both runs\n");
}
END_TEST

START_TEST(accuracy_keeps_its_figures_and_its_columns) {
    expect_exit(0, "cd '" FIXTURES
                   "/checkpoints' && quantcheck accuracy original.safetensors compressed-nvfp4.safetensors "
                   "--original original.safetensors --recipe mxfp4 --recipe fp8-block --out \"$OLDPWD/now\"");
    ck_assert_str_eq(expect_exit(0, "quantcheck diff " STORED "accuracy.jsonl now").out,
                     "no regression, 0 fixed, 2 cases in both runs\n");
    expect_exit(0, "quantcheck report " STORED "accuracy.jsonl --out page");
    ck_assert_str_eq(read_file("page/accuracy.csv").bytes, stored("accuracy.csv").bytes);
    ck_assert_str_eq(read_file("page/checkpoint.csv").bytes, stored("checkpoint.csv").bytes);
}
END_TEST

START_TEST(shards_with_failures_merge_and_keep_every_detail) {
    outcome ran = expect_exit(1, "quantcheck merge " STORED "shard-1.jsonl " STORED "shard-2.jsonl --out whole");
    expect_last_line(ran, "4 passed, 2 failed, 2 skipped");
    const char *const details[] = {"out.q: 1 of 24 elements differ",
                                   "[1,2]  input 0x3FCF5EC9",
                                   "off by one code",
                                   "smallest: cast:",
                                   "rerun: quantcheck run",
                                   "saved: shard-"};
    for (int i = 0; i < LENGTH(details); i++)
        expect_text(ran.out, details[i]);
    expect_text(read_file("whole/junit.xml").bytes, "known failure (a full id, with its keys in another order)");
}
END_TEST

START_TEST(a_benchmark_keeps_its_timings) {
    expect_exit(0, "quantcheck report " STORED "bench.jsonl --out page");
    expect_text(read_file("page/index.html").bytes, "<h2>Benchmarks</h2>");
    expect_exit(0, "sed 's/\"seconds\":[^,]*/\"seconds\":1/' " STORED "bench.jsonl >slower");
    expect_text(expect_exit(1, "quantcheck diff " STORED "bench.jsonl slower").out, "Slower (1)");
}
END_TEST

START_TEST(known_failures_excuse_the_same_cases) {
    outcome ran = expect_exit(1, "FAULT=bit quantcheck run --backend '" FAULTY_BACKEND "' --known-failures " STORED
                                 "known-failures.txt 'cast:element=e4m3|e5m2|e2m3|int8,shape=2/3x8'");
    expect_last_line(ran, "4 passed, 2 failed, 2 skipped");
}
END_TEST

START_TEST(vector_files_and_hex_are_judged_whole) {
    outcome ran = expect_exit(0, "quantcheck check " STORED "nvfp4.safetensors " STORED "hex");
    expect_last_line(ran, "2 passed, 0 failed, 0 skipped");
    contents file = stored("nvfp4.safetensors");
    write_file("own", file.bytes, file.size);
    expect_exit(0, "quantcheck apply quantize:recipe=nvfp4,layout=128x4 own --out own");
    file.bytes[file.size - 1] ^= 1;
    write_file("changed", file.bytes, file.size);
    expect_text(expect_exit(1, "quantcheck check changed").out, "out.global_scale: 1 of 1");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, a_sweep_gives_the_same_ids_and_each_id_the_same_bits);
    tcase_add_test(tests, accuracy_keeps_its_figures_and_its_columns);
    tcase_add_test(tests, shards_with_failures_merge_and_keep_every_detail);
    tcase_add_test(tests, a_benchmark_keeps_its_timings);
    tcase_add_test(tests, known_failures_excuse_the_same_cases);
    tcase_add_test(tests, vector_files_and_hex_are_judged_whole);
}
