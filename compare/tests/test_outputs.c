/* --out never deletes or overwrites what quantcheck did not write. */
#include "support.h"

#define RUN "quantcheck run --backend cpu cast:shape=1x1 "
#define FAIL_A_RUN "FAULT=bit quantcheck run --backend '" FAULTY_BACKEND "' 'cast:shape=3x8..11' "
#define ACCURACY "quantcheck accuracy '" FIXTURES "/checkpoints/"

/* A command that writes under out/, and a glob for files that it writes there. */
static const char *const writers[][2] = {
    {RUN "--out out", "*.*"},
    {RUN "--resume --out out", "*.*"},
    {"quantcheck bench --backend cpu --threads 1 cast:shape=64x64 --out out", "results.jsonl"},
    {ACCURACY "original.safetensors' --recipe mxfp4 --out out", "*.*"},
    {ACCURACY "deepseek.safetensors' --out out", "*.csv"},
    {"quantcheck merge shard --out out", "*.*"},
    {"quantcheck report shard --out out", "*.*"},
    {"quantcheck diff shard shard --out out/file", "file"},
    {"quantcheck apply cast '" FIXTURES "/checkpoints/original.safetensors' --tensor layer.weight --out out/file",
     "file"},
    {"quantcheck export cast:shape=2 --out out", "*.*"},
    {"quantcheck export cast:shape=2 --hex --out out", "*/*.*"},
};

/* What takes the place of the file $F, which has moved to `ours`, and a test that it is still there. */
static const char *const obstacles[][2] = {
    {"echo mine >$F", "test $(cat $F) = mine"},
    {": >$F", "test ! -s $F"},
    {"mkdir $F", "test -d $F"},
    {"mkfifo $F", "test -p $F"},
    {"ln -s \"$PWD/ours\" $F", "test -L $F"},
    {"ln -s \"$PWD/absent\" $F", "test -L $F && test ! -e absent"},
};

START_TEST(only_an_earlier_output_is_replaced) {
    const char *command = writers[_i][0];
    expect_exit(0, printed(RUN "--shard 1/1 --out shard && mkdir out && echo mine >out/notes && %s && %s", command,
                           command));
    strings files = split(expect_exit(0, printed("ls -d out/%s", writers[_i][1])).out, '\n');
    for (size_t n = 0; n + 1 < files.count; n++)
        for (int i = 0; i < LENGTH(obstacles); i++) {
            setenv("F", files.items[n], 1);
            expect_exit(0, printed("mv $F ours && %s", obstacles[i][0]));
            expect_usage_error(command, files.items[n]);
            expect_exit(0, printed("%s && rm -r $F && mv ours $F", obstacles[i][1]));
        }
    strings_free(&files);
    ck_assert_str_eq(read_file("out/notes").bytes, "mine\n");
    ck_assert_str_eq(expect_exit(0, "find out -name '*.partial'").out, "");
}
END_TEST

START_TEST(an_exported_file_with_a_devices_outputs_is_the_users) {
    expect_exit(0, "quantcheck export cast:shape=4 --out out");
    const char *path = line_after(expect_exit(0, "ls out/*").out, "");
    contents file = read_file(path);
    file.bytes[file.size - 1] ^= 1;
    write_file(path, file.bytes, file.size);
    expect_usage_error("quantcheck export cast:shape=4 --out out", "edited");
    ck_assert_mem_eq(read_file(path).bytes, file.bytes, file.size);
}
END_TEST

START_TEST(one_kind_of_output_never_replaces_another) {
    expect_exit(0, RUN "--out run && cp -r run before && quantcheck export cast:shape=4 --out x");
    expect_exit(0, "echo 'My notes' >notes.md && quantcheck diff run run --markdown >>notes.md");
    expect_usage_error("quantcheck diff run run --out notes.md", "notes.md");
    expect_usage_error("quantcheck diff run run --out run/results.jsonl", "results.jsonl");
    expect_usage_error("quantcheck apply cast x/* --out run/index.html", "index.html");
    expect_exit(0, "diff -r run before && grep 'My notes' notes.md");
}
END_TEST

START_TEST(a_new_run_removes_only_the_failures_that_the_last_one_saved) {
    expect_exit(1, FAIL_A_RUN "--out out");
    expect_exit(
        0,
        "cd out/failures && set -- * && mkdir kept && cp $1 kept && cp $1 renamed.safetensors && "
        "printf x >>$2 && rm $3 && ln -s kept/$1 $3 && echo mine >../peer.jsonl && echo mine >../accuracy.csv && "
        "find .. ! -path ../failures/$1 ! -name $4 | sort >../../due");
    expect_exit(0, RUN "--out out && cd out/failures && find .. | sort | diff - ../../due");
}
END_TEST

START_TEST(a_link_to_a_folder_serves_as_the_folder) {
    expect_exit(0, "mkdir real && ln -s real out && " RUN "--out out && test -L out && test -f real/index.html");
    expect_usage_error("ln -s absent dangling && " RUN "--out dangling", "dangling");
}
END_TEST

START_TEST(a_rerun_leaves_the_run_that_it_came_from) {
    outcome ran = expect_exit(1, FAIL_A_RUN);
    expect_exit(1, printed("cp -r quantcheck-out before && FAULT=bit %s", line_after(ran.out, "rerun: ")));
    expect_exit(0, "diff -r -x rerun before quantcheck-out");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, only_an_earlier_output_is_replaced, writers);
    tcase_add_test(tests, an_exported_file_with_a_devices_outputs_is_the_users);
    tcase_add_test(tests, one_kind_of_output_never_replaces_another);
    tcase_add_test(tests, a_new_run_removes_only_the_failures_that_the_last_one_saved);
    tcase_add_test(tests, a_link_to_a_folder_serves_as_the_folder);
    tcase_add_test(tests, a_rerun_leaves_the_run_that_it_came_from);
}
