/* What the harness's tests share: files, cases and runs of the program. All of it lasts as long as the test. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include "cases/op.h"
#include "files/vector.h"
#include "system/json.h"
#include "system/paths.h"
#include "testing.h"

/* Moves into an empty folder, which stays behind only if the test fails. Give it to tcase_add_checked_fixture. */
void enter_folder(void);
void leave_folder(void);

typedef struct contents {
    char *bytes; /* with a NUL after them */
    size_t size;
} contents;

contents read_file(const char *path);
void write_file(const char *path, const void *bytes, size_t size);
void write_string(const char *path, const char *string);

/* Written without the harness's own writer. */
void write_raw_safetensors(const char *path, const char *header, const void *data, size_t size);
void write_raw_npy(const char *path, int version, const char *header, const void *data, size_t size);

bool vector_load(const char *path, vector *loaded, qc_error *error);

test_case *case_of(const char *id);

/* The case's inputs, with the reference's outputs. */
operands solved(const test_case *c);
operands copy_of(const operands *set);
const qc_tensor *tensor_of(const operands *set, const char *name);

typedef struct outcome {
    const char *command;
    int status;
    const char *out, *err;
} outcome;

/* Starts a command. ASan needs terabytes of addresses, so under it only quantcheck's own checks see the limit. */
#ifdef SANITIZED
#define WITHIN_1_GB "ulimit -m 1048576; "
#else
#define WITHIN_1_GB "ulimit -v 1048576; OMP_NUM_THREADS=256 "
#endif

/* Runs a shell command with quantcheck on the PATH, and fails the test on any other exit status. */
outcome expect_exit(int status, const char *command);

/* Exit status 2, and one line on stderr that holds `cause`. */
outcome expect_usage_error(const char *command, const char *cause);

void expect_text(const char *whole, const char *part);
void expect_last_line(outcome ran, const char *line);
int count_of(const char *whole, const char *part);

/* The rest of the line after `label`. */
const char *line_after(const char *whole, const char *label);

/* A string, or the JSON of another value, from a line of FOLDER/results.jsonl. Line 0 is the header. */
const char *result_field(const char *folder, int line, const char *key);

#endif
