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
#include "worker/modules.h"
#include "worker/plugin_digest.h"
#include "worker/worker.h"

#define POLL_MILLISECONDS 100
#define LEAST_START_SECONDS 60 /* a driver can take long to wake */
#define EXIT_SECONDS 20

/* Closes the line, waits a while for the worker to end by itself, then kills it. Returns its wait status. */
static int end_worker(supervisor *s, double patience) {
    int status = 0;
    if (s->state == WORKER_ABSENT)
        return status;
    close(s->socket);
    double deadline = seconds_now() + patience;
    while (waitpid(s->keeper, &status, WNOHANG) == 0) {
        if (seconds_now() >= deadline)
            kill(s->keeper, END_WORKER_SIGNAL);
        /* A process stuck inside a driver may never end. */
        if (seconds_now() >= deadline + EXIT_SECONDS)
            break;
        usleep(500);
    }
    s->state = WORKER_ABSENT;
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
                          : posix_spawn(&s->keeper, program, &actions, NULL, (char *[]){program, "worker", NULL},
                                        environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    free(program);
    close(ends[1]);
    s->socket = ends[0];
    if (failure)
        close(ends[0]);
    return !failure || FAIL(error, "cannot start a worker: %s", strerror(failure));
}

bool supervisor_launch(supervisor *s, qc_error *error) {
    s->opened = QC_FAILED;
    if (!spawn_worker(s, error))
        return false;
    s->state = WORKER_STARTING;
    send_to_worker(s, s->settings);
    return true;
}

void supervisor_send(supervisor *s, const json_t *request) {
    json_t *message = json_copy((json_t *)request);
    put_integer(message, "threads", s->threads);
    send_to_worker(s, message);
    json_decref(message);
    s->state = WORKER_BUSY;
    s->is_tainted = s->ran_short = false;
}

static void identify_plugin(const supervisor *s, json_t *hello) {
    char *name = get_path(s->settings, "backend");
    if (names_plugin(name)) {
        char *digest = plugin_digest(name, s->worker_pid);
        put_string(hello, "plugin_digest", digest);
        free(digest);
    }
    free(name);
}

static verdict take_hello(supervisor *s, json_t *hello, qc_error *reason) {
    s->opened = (qc_status)get_integer(hello, "status");
    json_object_del(hello, "status");
    if (s->opened == QC_OK)
        identify_plugin(s, hello);
    if (s->opened == QC_OK && s->hello &&
        !same(get_string(hello, "plugin_digest"), get_string(s->hello, "plugin_digest"))) {
        s->opened = QC_FAILED;
        put_string(hello, "reason", "the plug-in was rebuilt during the run");
    }
    if (s->opened != QC_OK) {
        set_error(reason, "%s", get_string(hello, "reason"));
        end_worker(s, EXIT_SECONDS);
        return ERROR;
    }
    s->hello = s->hello ? s->hello : json_incref(hello);
    s->state = WORKER_IDLE;
    return PASS;
}

static double start_timeout(const supervisor *s) {
    return s->timeout > LEAST_START_SECONDS ? s->timeout : LEAST_START_SECONDS;
}

static verdict take_message(supervisor *s, json_t *message, message_handler handle, void *context,
                            qc_error *reason) {
    if (json_object_get(message, "expired")) {
        set_error(reason, "the backend did not return within %g s",
                  s->state == WORKER_STARTING ? start_timeout(s) : s->timeout);
        end_worker(s, 0);
        return TIMEOUT;
    }
    if (s->state == WORKER_STARTING && json_object_get(message, "pid")) {
        s->worker_pid = get_integer(message, "pid");
    } else if (s->state == WORKER_STARTING) {
        return take_hello(s, message, reason);
    } else if (json_object_get(message, "done")) {
        s->ran_short = json_is_true(json_object_get(message, "ran_short"));
        s->state = WORKER_IDLE;
        /* A device's error can be sticky. */
        if (s->is_tainted)
            end_worker(s, 0);
    } else if (handle) {
        s->is_tainted |= verdict_of(message) == ERROR;
        handle(message, context);
    }
    return PASS;
}

verdict supervisor_receive(supervisor *s, message_handler handle, void *context, qc_error *reason) {
    char piece[1 << 14];
    ssize_t count = was_interrupted() ? 0 : read(s->socket, piece, sizeof piece);
    if (count <= 0 && was_interrupted()) {
        end_worker(s, 0);
        set_error(reason, "interrupted");
        return ERROR;
    }
    if (count <= 0) {
        describe_death(end_worker(s, EXIT_SECONDS), reason);
        return CRASH;
    }
    text_add_bytes(&s->received, piece, (size_t)count);
    verdict outcome = PASS;
    for (char *line; supervisor_is_waiting(s) && (line = take_line(&s->received)); free(line)) {
        json_t *message = json_loads(line, 0, NULL);
        if (message)
            outcome = take_message(s, message, handle, context, reason);
        json_decref(message);
    }
    return outcome;
}

void supervisors_listen(const supervisor *all, size_t count, bool *heard) {
    struct pollfd *lines = must_allocate(count, sizeof *lines);
    for (size_t i = 0; i < count; i++)
        lines[i] = (struct pollfd){supervisor_is_waiting(&all[i]) ? all[i].socket : -1, POLLIN, 0};
    bool any = poll(lines, count, POLL_MILLISECONDS) > 0;
    for (size_t i = 0; i < count; i++)
        heard[i] = any && lines[i].revents;
    free(lines);
}

static verdict await_worker(supervisor *s, message_handler handle, void *context, qc_error *reason) {
    verdict outcome = PASS;
    while (supervisor_is_waiting(s)) {
        bool heard;
        supervisors_listen(s, 1, &heard);
        if (heard || was_interrupted())
            outcome = supervisor_receive(s, handle, context, reason);
    }
    return outcome;
}

static qc_status start_worker(supervisor *s, qc_error *error) {
    if (supervisor_launch(s, error))
        await_worker(s, NULL, NULL, error);
    return s->opened;
}

qc_status supervisor_start(supervisor *s, json_t *settings, double timeout, qc_error *error) {
    *s = (supervisor){.settings = settings, .timeout = timeout};
    put_number(settings, "timeout", timeout);
    put_number(settings, "start_timeout", start_timeout(s));
    double began = seconds_now();
    qc_status status = start_worker(s, error);
    s->start_seconds = seconds_now() - began;
    return status;
}

supervisor supervisor_like(const supervisor *first) {
    return (supervisor){json_incref(first->settings), json_incref(first->hello), first->timeout};
}

bool supervisors_dismiss(supervisor *all, size_t count, qc_error *error) {
    /* A backend that is being opened gets to be closed. */
    for (supervisor *s = all; s < all + count; s++) {
        if (s->state == WORKER_STARTING)
            await_worker(s, NULL, NULL, &(qc_error){0});
        if (s->state == WORKER_IDLE)
            shutdown(s->socket, SHUT_WR);
        else
            end_worker(s, 0);
    }
    bool clean = true;
    for (supervisor *s = all; s < all + count; s++) {
        int status = end_worker(s, EXIT_SECONDS);
        if (status != 0 && clean) {
            describe_death(status, error);
            clean = FAIL_WITHIN(error, "while closing the backend");
        }
    }
    return clean;
}

bool supervisor_stop(supervisor *s, qc_error *error) {
    bool clean = supervisors_dismiss(s, 1, error);
    json_decref(s->settings);
    json_decref(s->hello);
    *s = (supervisor){0};
    return clean;
}

verdict supervisor_request(supervisor *s, const json_t *request, message_handler handle, void *context,
                           qc_error *reason) {
    if (s->state == WORKER_ABSENT && start_worker(s, reason) != QC_OK) {
        add_context(reason, NO_RESTART);
        return ERROR;
    }
    supervisor_send(s, request);
    return await_worker(s, handle, context, reason);
}
