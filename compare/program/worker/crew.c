#include "worker/crew.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>

#include "system/process.h"
#include "system/quoting.h"

/* Each worker on a GPU holds a context of some hundred megabytes, and they take turns on it. */
#define MOST_USUAL_JOBS 16

typedef struct seat {
    task *current;
    bool is_retired;
} seat;

static int64_t choose_jobs(const json_t *batches, int64_t wanted, double start_seconds) {
    double work = 0;
    for (size_t i = 0; i < json_array_size(batches); i++)
        work += get_number(json_array_get(batches, i), "work");
    /* A driver opens one context at a time, so n workers take n * start + work / n, which is least at this n. */
    double worthwhile = fmin(sqrt(work / WORK_A_SECOND / start_seconds), MOST_USUAL_JOBS);
    int64_t jobs = wanted > 0 ? wanted : min_i64((int64_t)worthwhile, omp_get_max_threads());
    return max_i64(min_i64(jobs, (int64_t)json_array_size(batches)), 1);
}

void crew_open(crew *team, supervisor *first, const json_t *batches, crew_settings settings) {
    int64_t jobs = choose_jobs(batches, settings.jobs, first->start_seconds);
    size_t count = json_array_size(batches);
    *team = (crew){must_allocate((size_t)jobs, sizeof(supervisor)), must_allocate((size_t)jobs, sizeof(seat)),
                   (size_t)jobs, .answers = must_allocate(count, sizeof(answer)),
                   .end = seconds_now() + settings.duration};
    for (size_t i = 0; i < team->count; i++)
        team->workers[i] = i == 0 ? *first : supervisor_like(first);
    *first = (supervisor){0};
    task *tasks = must_allocate(count, sizeof *tasks);
    double limit = (double)memory_limit();
    for (size_t i = 0; i < count; i++) {
        const json_t *batch = json_array_get(batches, i);
        team->answers[i] = (answer){batch, json_array()};
        tasks[i].work = get_number(batch, "work");
        tasks[i].size = size_task(get_number(batch, "dense"), get_number(batch, "spanned"), limit, jobs);
        if (tasks[i].size == FOR_ANY_WORKER && get_integer(batch, "streams"))
            tasks[i].size = FOR_THE_LEAD;
    }
    team->plan = schedule_tasks(tasks, count, omp_get_max_threads(), jobs, settings.jobs > 0);
}

static answer *answer_to(const crew *team, const task *t) {
    return &team->answers[t - team->plan.tasks];
}

static void dismiss_from(crew *team, size_t first) {
    team->is_unclean |= !supervisors_dismiss(team->workers + first, team->count - first,
                                             team->is_unclean ? &(qc_error){0} : &team->why_unclean);
}

/* The cases that have no result get the worker's fate. */
static void finish_task(crew *team, task *t, verdict outcome, const char *reason) {
    const answer *a = answer_to(team, t);
    const json_t *ids = json_object_get(a->batch, "cases");
    for (size_t i = json_array_size(a->results); i < json_array_size(ids) && !was_interrupted(); i++) {
        json_t *result = json_pack("{sOss}", "case", json_array_get(ids, i), "backend",
                                   get_string(team->workers->hello, "backend"));
        set_verdict(result, outcome == PASS ? ERROR : outcome, reason);
        json_array_append_new(a->results, result);
    }
    schedule_finish(&team->plan, t);
}

static size_t count_serving(const crew *team) {
    size_t serving = 0;
    for (size_t i = 0; i < team->count; i++)
        serving += !team->seats[i].is_retired;
    return serving;
}

/* A device may have no room for one more worker, so the others go on. Only the last one's failure is a case's. */
static void take_failed_start(crew *team, size_t index, qc_error *reason) {
    if (was_interrupted())
        return;
    if (count_serving(team) == 1) {
        task *t = schedule_next(&team->plan, true);
        add_context(reason, NO_RESTART);
        if (t) {
            schedule_start(&team->plan, t);
            finish_task(team, t, ERROR, reason->message);
        }
        return;
    }
    if (count_serving(team) == team->count) {
        text shown = {0};
        text_add_printable(&shown, reason->message);
        fprintf(stderr, "note: fewer cases run at once, since a worker did not start: %s\n", text_chars(&shown));
        text_free(&shown);
    }
    team->seats[index].is_retired = true;
    team->plan.jobs--;
    while (team->seats[team->lead].is_retired)
        team->lead++;
}

static void start_task(crew *team, size_t index, task *t) {
    if (t->size == FOR_THE_LEAD_ALONE)
        dismiss_from(team, index + 1);
    size_t waiting = team->plan.count - team->plan.done - team->plan.running;
    double company = t->size == FOR_ANY_WORKER ? (double)team->plan.jobs : 1;
    json_t *request = json_copy((json_t *)answer_to(team, t)->batch);
    put_number(request, "soak_seconds", (team->end - seconds_now()) * fmin(company / (double)waiting, 1));
    schedule_start(&team->plan, t);
    team->seats[index].current = t;
    team->workers[index].threads = t->threads < team->plan.cores ? t->threads : 0;
    supervisor_send(&team->workers[index], request);
    json_decref(request);
}

static void give_work(crew *team, size_t index) {
    supervisor *s = &team->workers[index];
    task *t = team->seats[index].is_retired ? NULL : schedule_next(&team->plan, index == team->lead);
    qc_error reason;
    if (t && s->state == WORKER_ABSENT && !supervisor_launch(s, &reason))
        take_failed_start(team, index, &reason);
    else if (t && s->state == WORKER_IDLE && schedule_has_room(&team->plan, t))
        start_task(team, index, t);
}

static void take_message(json_t *message, void *context) {
    answer *a = context;
    if (json_object_get(message, "verdict"))
        json_array_append(a->results, message);
    else
        a->progress = get_number(message, "progress");
}

static bool holds_failure(const answer *a) {
    for (size_t i = 0; i < json_array_size(a->results); i++)
        if (is_failure(verdict_of(json_array_get(a->results, i))))
            return true;
    return false;
}

static void hear_worker(crew *team, size_t index) {
    supervisor *s = &team->workers[index];
    task *t = team->seats[index].current;
    qc_error reason = {"the worker gave no result"};
    verdict outcome = supervisor_receive(s, take_message, t ? answer_to(team, t) : NULL, &reason);
    if (!t && outcome != PASS)
        take_failed_start(team, index, &reason);
    if (!t || s->state == WORKER_BUSY)
        return;
    team->seats[index].current = NULL;
    /* A case must not be skipped for memory that the other workers hold. A failure is never tried again. */
    if (s->ran_short && team->plan.jobs > 1 && t->size != FOR_THE_LEAD_ALONE &&
        !holds_failure(answer_to(team, t))) {
        json_array_clear(answer_to(team, t)->results);
        schedule_again_alone(&team->plan, t);
    } else {
        finish_task(team, t, outcome, reason.message);
    }
}

bool crew_advance(crew *team) {
    if (team->is_cut_short || team->plan.done == team->plan.count)
        return false;
    for (size_t i = 0; i < team->count && !was_interrupted(); i++)
        give_work(team, i);
    bool *heard = must_allocate(team->count, sizeof *heard);
    supervisors_listen(team->workers, team->count, heard);
    for (size_t i = 0; i < team->count; i++)
        if (heard[i])
            hear_worker(team, i);
    free(heard);
    return true;
}

void crew_cut_short(crew *team) {
    team->is_cut_short = true;
    dismiss_from(team, 0);
}

const answer *crew_take(crew *team) {
    if (team->taken == team->plan.count ||
        (team->plan.tasks[team->taken].state != TASK_DONE && !team->is_cut_short))
        return NULL;
    return &team->answers[team->taken++];
}

supervisor *crew_lend(crew *team) {
    size_t index = team->lead;
    while (index + 1 < team->count &&
           (team->seats[index].is_retired || supervisor_is_waiting(&team->workers[index])))
        index++;
    team->workers[index].threads = team->plan.fills_every_job ? team->workers[index].threads : 0;
    return &team->workers[index];
}

double crew_work_left(const crew *team) {
    double left = team->plan.work_left;
    for (const seat *s = team->seats; s < team->seats + team->count; s++)
        left -= s->current ? s->current->work * answer_to(team, s->current)->progress : 0;
    return left;
}

bool crew_close(crew *team, qc_error *error) {
    dismiss_from(team, 0);
    for (size_t i = 0; i < team->count; i++)
        supervisor_stop(&team->workers[i], error);
    for (size_t i = 0; i < team->plan.count; i++)
        json_decref(team->answers[i].results);
    free(team->plan.tasks);
    free(team->answers);
    free(team->seats);
    free(team->workers);
    *error = team->why_unclean;
    return !team->is_unclean;
}
