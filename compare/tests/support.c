#include "support.h"

#include <ftw.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char current_folder[] = SCRATCH_FOLDER "/XXXXXX";

void enter_folder(void) {
    mkdir(SCRATCH_FOLDER, 0777);
    memset(current_folder + sizeof SCRATCH_FOLDER, 'X', 6);
    EXPECT(mkdtemp(current_folder) && chdir(current_folder) == 0, "cannot make %s", current_folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where) {
    (void)status, (void)kind, (void)where;
    return remove(path);
}

void leave_folder(void) {
    EXPECT(chdir(SCRATCH_FOLDER) == 0 && nftw(current_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0,
           "cannot remove %s", current_folder);
}

contents read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    struct stat status;
    EXPECT(file && fstat(fileno(file), &status) == 0, "cannot open %s", path);
    contents read = {scratch((size_t)status.st_size + 1), (size_t)status.st_size};
    EXPECT(fread(read.bytes, 1, read.size, file) == read.size && fclose(file) == 0, "cannot read %s", path);
    return read;
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    EXPECT(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "cannot write %s", path);
}

void write_string(const char *path, const char *string) {
    write_file(path, string, strlen(string));
}

static void write_framed(const char *path, text start, size_t length_bytes, const char *header, const void *data,
                         size_t size) {
    uint64_t length = strlen(header);
    text_add_bytes(&start, &length, length_bytes);
    text_add(&start, header);
    text_add_bytes(&start, data, size);
    write_file(path, start.chars, start.length);
    text_free(&start);
}

void write_raw_safetensors(const char *path, const char *header, const void *data, size_t size) {
    /* Single quotes are easier to write in C. */
    char *json = printed("%s", header);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    write_framed(path, (text){0}, 8, json, data, size);
}

void write_raw_npy(const char *path, int version, const char *header, const void *data, size_t size) {
    text start = {0};
    text_add_bytes(&start, (const uint8_t[]){0x93, 'N', 'U', 'M', 'P', 'Y', (uint8_t)version, 0}, 8);
    write_framed(path, start, version == 1 ? 2 : 4, printed("%s  \n", header), data, size);
}

bool vector_load(const char *path, vector *loaded, qc_error *error) {
    tensor_file file;
    if (!tensor_file_open(path, &file, error))
        return false;
    bool read = vector_from_tensors(&file, NULL, true, loaded, error);
    tensor_file_close(&file);
    return read;
}

test_case *case_of(const char *id) {
    test_case *c = scratch(sizeof *c);
    qc_error error;
    EXPECT(case_from_id(id, c, &error), "%s", error.message);
    return c;
}

operands solved(const test_case *c) {
    operands set;
    qc_error error;
    EXPECT(describe_operands(c, &set, &error), "%s", error.message);
    for (size_t i = 0; i < set.count; i++)
        set.items[i].tensor.data = scratch((size_t)operand_bytes(&set.items[i]));
    qc_call call = bind_call(c, &set);
    EXPECT(c->op->generate(c, &set, &error) && qc_run(&call, &error) == QC_OK, "%s", error.message);
    return set;
}

operands copy_of(const operands *set) {
    operands copy = *set;
    for (size_t i = 0; i < set->count; i++) {
        size_t bytes = (size_t)operand_bytes(&set->items[i]);
        copy.items[i].tensor.data = memcpy(scratch(bytes), set->items[i].tensor.data, bytes);
    }
    return copy;
}

const qc_tensor *tensor_of(const operands *set, const char *name) {
    const operand *item = find_operand(set, name);
    EXPECT(item, "there is no operand %s", name);
    return &item->tensor;
}

outcome expect_exit(int status, const char *command) {
    char *script = printed("PATH='%s':$PATH; exec </dev/null >.stdout 2>.stderr; %s", PROGRAM_FOLDER, command);
    pid_t child;
    int how;
    EXPECT(posix_spawn(&child, "/bin/sh", NULL, NULL, (char *[]){"sh", "-c", script, NULL}, environ) == 0 &&
               waitpid(child, &how, 0) == child && WIFEXITED(how),
           "`%s` did not run to its end", command);
    outcome ran = {command, WEXITSTATUS(how), read_file(".stdout").bytes, read_file(".stderr").bytes};
    /* A sanitizer's exit status is that of a failed case. */
    bool sanitizer_spoke = strstr(ran.err, "Sanitizer") || strstr(ran.err, "runtime error");
    EXPECT(ran.status == status && !sanitizer_spoke, "`%s` gave status %d, and %d was due:\n%.2000s%.4000s",
           command, ran.status, status, ran.out, ran.err);
    return ran;
}

outcome expect_usage_error(const char *command, const char *cause) {
    outcome ran = expect_exit(2, command);
    EXPECT(count_of(ran.err, "\n") == 1 && starts_with(ran.err, "quantcheck: ") && strstr(ran.err, cause),
           "`%s` must print one line with '%s', and printed:\n%s", command, cause, ran.err);
    return ran;
}

void expect_text(const char *whole, const char *part) {
    EXPECT(strstr(whole, part), "'%s' is not in:\n%.3000s", part, whole);
}

void expect_last_line(outcome ran, const char *line) {
    EXPECT(ends_with(printed("\n%s", ran.out), printed("\n%s\n", line)), "`%s` must end with '%s':\n%.3000s",
           ran.command, line, ran.out);
}

int count_of(const char *whole, const char *part) {
    int count = 0;
    for (const char *at = strstr(whole, part); at; at = strstr(at + 1, part))
        count++;
    return count;
}

const char *line_after(const char *whole, const char *label) {
    const char *at = strstr(whole, label);
    EXPECT(at, "'%s' is not in:\n%.3000s", label, whole);
    at += strlen(label);
    return printed("%.*s", (int)strcspn(at, "\n"), at);
}

const char *result_field(const char *folder, int line, const char *name) {
    const char *at = read_file(printed("%s/results.jsonl", folder)).bytes;
    for (int i = 0; i < line; i++) {
        at = strchr(at, '\n');
        EXPECT(at, "%s has no result %d", folder, line);
        at++;
    }
    json_t *result = json_loadb(at, strcspn(at, "\n"), 0, NULL);
    const json_t *value = json_object_get(result, name);
    EXPECT(value, "line %d has no '%s': %.2000s", line, name, at);
    const char *shown =
        json_is_string(value) ? printed("%s", json_string_value(value)) : keep(json_dumps(value, JSON_ENCODE_ANY));
    json_decref(result);
    return shown;
}
