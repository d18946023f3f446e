#include "worker/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/process.h"
#include "system/reading.h"
#include "worker/watch.h"
#include "worker/worker.h"

#define WATCH_NANOSECONDS 100000000

static bool is_our_child(const char *pid) {
    char *path = format_string("/proc/%s/stat", pid);
    text status = {0};
    /* "pid (name) S parent", where the name may hold anything. */
    const char *name_end =
        read_text_file(path, 1 << 20, &status, &(qc_error){0}) ? strrchr(text_chars(&status), ')') : NULL;
    bool ours =
        name_end && strlen(name_end) > strlen(") S ") && strtol(name_end + strlen(") S "), NULL, 10) == getpid();
    text_free(&status);
    free(path);
    return ours;
}

static bool kill_children(void) {
    DIR *processes = opendir("/proc");
    if (!processes)
        return false;
    bool killed = false;
    int64_t pid;
    for (struct dirent *entry = readdir(processes); entry; entry = readdir(processes))
        if (parse_integer(entry->d_name, 1, INT32_MAX, &pid) && is_our_child(entry->d_name))
            killed |= kill((pid_t)pid, SIGKILL) == 0;
    closedir(processes);
    return killed;
}

/* Orphans become our children, so each round reaches one more generation. */
static void end_descendants(void) {
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (ended > 0)
            continue;
        if (!kill_children())
            return;
        wait(NULL);
    }
}

static void tell_supervisor(const char *message) {
    send(WORKER_DESCRIPTOR, message, strlen(message), MSG_NOSIGNAL);
}

static int wait_for_worker(pid_t child, const sigset_t *blocked) {
    for (;;) {
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == child)
                return status;
        if (sigtimedwait(blocked, NULL, &(struct timespec){0, WATCH_NANOSECONDS}) == END_WORKER_SIGNAL)
            kill(child, SIGKILL);
        if (watch_expires())
            tell_supervisor("{\"expired\":true}\n");
    }
}

static _Noreturn void end_like(int status) {
    if (WIFSIGNALED(status)) {
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, WTERMSIG(status));
        prctl(PR_SET_DUMPABLE, 0); /* only the worker's core is of use */
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_BAD_USAGE);
}

static void send_pid(void) {
    char *message = format_string("{\"pid\":%ld}\n", (long)getpid());
    tell_supervisor(message);
    free(message);
}

int keep_worker(int (*work)(void)) {
    /* Those of the terminal are the supervisor's to handle. If one ends it, END_WORKER_SIGNAL follows. */
    static const int signals[] = {END_WORKER_SIGNAL, SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&blocked, signals[i]);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, END_WORKER_SIGNAL);
    pid_t child = watch_open() ? fork() : -1;
    if (child < 0) {
        fprintf(stderr, "quantcheck: cannot start a worker: %s\n", strerror(errno));
        return EXIT_BAD_USAGE;
    }
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        send_pid();
        return work();
    }
    int status = wait_for_worker(child, &blocked);
    end_descendants();
    end_like(status);
}
