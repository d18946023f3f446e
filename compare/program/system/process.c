#include "system/process.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>

#include "base/scope.h"

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number) {
    (void)signal_number;
    interrupted = 1;
}

void catch_interrupts(void) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool was_interrupted(void) {
    return interrupted;
}

/* A container or a Slurm job sets its limit on this process's control group, or on one above it. */
static void obey_group(const char *root, char *group, const char *name, int64_t *least) {
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[PATH_MAX];
        char digits[32] = "";
        snprintf(path, sizeof path, "%s%s/%s", root, group, name);
        FILE *file = fopen(path, "re");
        if (file && fgets(digits, sizeof digits, file) && strtoll(digits, NULL, 10) > 0)
            *least = min_i64(*least, strtoll(digits, NULL, 10));
        if (file)
            fclose(file);
    }
}

static int64_t process_memory_limit(void) {
    int64_t least = machine_memory_limit();
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX]; groups && fgets(line, sizeof line, groups);) {
        char *controller = strstr(line, ":memory:");
        if (controller)
            obey_group("/sys/fs/cgroup/memory", controller + strlen(":memory:"), "memory.limit_in_bytes", &least);
        else if (starts_with(line, "0::"))
            obey_group("/sys/fs/cgroup", line + strlen("0::"), "memory.max", &least);
    }
    if (groups)
        fclose(groups);
    return least;
}

void end_without_memory(void) {
    fputs("quantcheck: out of memory\n", stderr);
    _Exit(EXIT_BAD_USAGE);
}

typedef struct process {
    int (*work)(int argc, char **argv);
    int argc;
    char **argv;
    int status;
} process;

static void do_work(void *context) {
    process *p = context;
    p->status = p->work(p->argc, p->argv);
}

int run_process(int (*work)(int argc, char **argv), int argc, char **argv) {
    process p = {work, argc, argv};
    if (!run_in_scope((scope_settings){process_memory_limit()}, do_work, &p))
        end_without_memory();
    return p.status;
}
