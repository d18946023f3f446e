#include "worker/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/paths.h"
#include "system/process.h"
#include "worker/keeper.h"
#include "worker/plugin_digest.h"
#include "worker/worker.h"

#define POLL_MILLISECONDS 100
#define LEAST_START_SECONDS 60 /* a driver can take long to wake */
#define EXIT_SECONDS 20

/* Closes the line, waits a while for the worker to end by itself, then kills it. Returns its wait status. */
static int end_worker(supervisor *s, double patience) {
    int status = 0;
    if (s->worker <= 0)
        return status;
    close(s->socket);
    double deadline = seconds_now() + patience;
    while (waitpid(s->worker, &status, WNOHANG) == 0) {
        if (seconds_now() >= deadline)
            kill(s->worker, END_WORKER_SIGNAL);
        /* A process stuck inside a driver may never end. */
        if (seconds_now() >= deadline + EXIT_SECONDS)
            break;
        usleep(500);
    }
    s->worker = 0;
    text_free(&s->received);
    return status;
}

static void describe_death(int status, qc_error *reason) {
    if (WIFSIGNALED(status))
        set_error(reason, "the worker was killed by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        set_error(reason, "the worker exited with status %d", WEXITSTATUS(status));
}

/* A worker that has died shows when its answer is read. */
static void send_to_worker(const supervisor *s, const json_t *message) {
    char *line = json_line(message);
    ssize_t sent = 0;
    for (size_t done = 0; done < strlen(line) && sent >= 0; done += (size_t)sent)
        sent = send(s->socket, line + done, strlen(line) - done, MSG_NOSIGNAL);
    free(line);
}

static char *take_line(text *received) {
    char *end = received->length ? memchr(received->chars, '\n', received->length) : NULL;
    if (!end)
        return NULL;
    char *line = format_string("%.*s", (int)(end - received->chars), received->chars);
    received->length -= (size_t)(end + 1 - received->chars);
    memmove(received->chars, end + 1, received->length);
    return line;
}

/* Gives PASS with the next message. Any other verdict has ended the worker. */
static verdict next_message(supervisor *s, double timeout, json_t **message, qc_error *reason) {
    double deadline = 0;
    while (!was_interrupted()) {
        for (char *line; (line = take_line(&s->received));) {
            deadline = same(line, WATCH_ON) ? seconds_now() + timeout : 0;
            *message = json_loads(line, 0, NULL);
            free(line);
            if (*message)
                return PASS;
        }
        if (poll(&(struct pollfd){s->socket, POLLIN, 0}, 1, POLL_MILLISECONDS) > 0) {
            char piece[1 << 14];
            ssize_t count = read(s->socket, piece, sizeof piece);
            if (count <= 0 && !was_interrupted()) {
                describe_death(end_worker(s, EXIT_SECONDS), reason);
                return CRASH;
            }
            text_add_bytes(&s->received, piece, (size_t)max_i64(count, 0));
        } else if (deadline > 0 && seconds_now() > deadline) {
            end_worker(s, 0);
            set_error(reason, "the backend did not return within %g s", timeout);
            return TIMEOUT;
        }
    }
    end_worker(s, 0);
    set_error(reason, "interrupted");
    return ERROR;
}

/* A new program and not a plain fork, because a forked child hangs in OpenMP. */
static bool spawn_worker(supervisor *s, qc_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, "cannot make a socket for the worker: %s", strerror(errno));
    char *program = program_path();
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (!failure) {
        failure = posix_spawn_file_actions_adddup2(&actions, ends[1], WORKER_DESCRIPTOR);
        failure = failure ? failure
                          : posix_spawn(&s->worker, program, &actions, NULL, (char *[]){program, "worker", NULL},
                                        environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    free(program);
    close(ends[1]);
    s->socket = ends[0];
    if (failure) {
        close(ends[0]);
        s->worker = 0;
    }
    return !failure || FAIL(error, "cannot start a worker: %s", strerror(failure));
}

static void identify_plugin(const supervisor *s, int64_t pid, json_t *hello) {
    char *name = get_path(s->settings, "backend");
    if (strchr(name, '/') || ends_with(name, ".so")) {
        char *digest = plugin_digest(name, pid);
        put_string(hello, "plugin_digest", digest);
        free(digest);
    }
    free(name);
}

/* NULL if the worker ended first. */
static json_t *await_hello(supervisor *s, qc_error *error) {
    double timeout = s->timeout > LEAST_START_SECONDS ? s->timeout : LEAST_START_SECONDS;
    json_t *process = NULL;
    json_t *hello = NULL;
    if (next_message(s, timeout, &process, error) == PASS && next_message(s, timeout, &hello, error) == PASS &&
        get_integer(hello, "status") == QC_OK)
        identify_plugin(s, get_integer(process, "pid"), hello);
    json_decref(process);
    return hello;
}

static qc_status start_worker(supervisor *s, qc_error *error) {
    if (!spawn_worker(s, error))
        return QC_FAILED;
    send_to_worker(s, s->settings);
    json_t *hello = await_hello(s, error);
    if (!hello)
        return QC_FAILED;
    qc_status status = (qc_status)get_integer(hello, "status");
    json_object_del(hello, "status");
    if (status == QC_OK && s->hello &&
        !same(get_string(hello, "plugin_digest"), get_string(s->hello, "plugin_digest"))) {
        status = QC_FAILED;
        put_string(hello, "reason", "the plug-in was rebuilt during the run");
    }
    if (status != QC_OK) {
        set_error(error, "%s", get_string(hello, "reason"));
        end_worker(s, EXIT_SECONDS);
    }
    if (status == QC_OK && !s->hello)
        s->hello = hello;
    else
        json_decref(hello);
    return status;
}

qc_status supervisor_start(supervisor *s, json_t *settings, double timeout, qc_error *error) {
    *s = (supervisor){.settings = settings, .timeout = timeout};
    return start_worker(s, error);
}

bool supervisor_stop(supervisor *s, qc_error *error) {
    int status = end_worker(s, EXIT_SECONDS);
    json_decref(s->settings);
    json_decref(s->hello);
    *s = (supervisor){0};
    if (status != 0)
        describe_death(status, error);
    return status == 0 || FAIL_WITHIN(error, "while closing the backend");
}

verdict supervisor_request(supervisor *s, const json_t *request, message_handler handle, void *context,
                           qc_error *reason) {
    if (s->worker <= 0 && start_worker(s, reason) != QC_OK) {
        add_context(reason, "the backend did not start again");
        return ERROR;
    }
    send_to_worker(s, request);
    /* A device's error can be sticky. */
    bool tainted = false;
    for (;;) {
        json_t *message;
        verdict outcome = next_message(s, s->timeout, &message, reason);
        if (outcome != PASS)
            return outcome;
        bool done = json_object_get(message, "done") != NULL;
        tainted |= verdict_of(message) == ERROR;
        if (!done)
            handle(message, context);
        json_decref(message);
        if (done && tainted)
            end_worker(s, 0);
        if (done)
            return PASS;
    }
}
