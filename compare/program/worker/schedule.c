#include "worker/schedule.h"

#include <math.h>

#define SHARED_PART_OF_MEMORY 0.25
#define MOST_BYTES_A_WORKER 0x1p29
#define LONGEST_SECONDS 1.0
#define WORST_UNDERESTIMATE 4

task_size size_task(double dense, double spanned, double limit, int64_t jobs) {
    if (dense > limit / 2)
        return FOR_THE_LEAD_ALONE;
    double each = fmin(SHARED_PART_OF_MEMORY * limit / (double)jobs, MOST_BYTES_A_WORKER);
    return spanned > each ? FOR_THE_LEAD : FOR_ANY_WORKER;
}

schedule schedule_tasks(task *tasks, size_t count, int64_t cores, int64_t jobs, bool fills_every_job) {
    schedule s = {tasks, count, cores, jobs, fills_every_job};
    for (size_t i = 0; i < count; i++)
        s.work_left += tasks[i].work;
    return s;
}

task *schedule_next(schedule *s, bool is_lead) {
    size_t *at = is_lead ? &s->first_waiting : &s->first_for_others;
    while (*at < s->count &&
           (s->tasks[*at].state != TASK_WAITING || (!is_lead && s->tasks[*at].size == FOR_THE_LEAD)))
        ++*at;
    if (*at == s->count || s->lead_is_alone)
        return NULL;
    return is_lead || s->tasks[*at].size == FOR_ANY_WORKER ? &s->tasks[*at] : NULL;
}

/* A wide task starts on the first free core. Waiting for all that it wants would leave them idle meanwhile. */
bool schedule_has_room(const schedule *s, const task *t) {
    return t->size == FOR_THE_LEAD_ALONE ? s->running == 0 : s->fills_every_job || s->busy_threads < s->cores;
}

/* Threads of one case wait for each other, and separate cases do not. So a task gets only as many as it takes to
 * end soon, and before the rest of the sweep does. */
static int64_t choose_share(const schedule *s, const task *t) {
    if (t->size == FOR_THE_LEAD_ALONE || (t->size == FOR_THE_LEAD && !s->fills_every_job))
        return s->cores;
    if (s->fills_every_job)
        return ceil_div(s->cores, s->jobs);
    int64_t even = ceil_div(s->cores - s->busy_threads, max_i64(s->jobs - (int64_t)s->running, 1));
    double wanted = fmax(t->work / (LONGEST_SECONDS * WORK_A_SECOND),
                         WORST_UNDERESTIMATE * (double)s->cores * t->work / fmax(s->work_left, 1));
    return max_i64((int64_t)ceil(fmin(wanted, (double)s->cores)), max_i64(even, 1));
}

void schedule_start(schedule *s, task *t) {
    t->threads = choose_share(s, t);
    t->state = TASK_RUNNING;
    s->running++;
    s->busy_threads += t->threads;
    s->lead_is_alone = t->size == FOR_THE_LEAD_ALONE;
}

static void vacate(schedule *s, task *t, task_state next) {
    t->state = next;
    s->running--;
    s->busy_threads -= t->threads;
    s->lead_is_alone = false;
}

void schedule_finish(schedule *s, task *t) {
    vacate(s, t, TASK_DONE);
    s->done++;
    s->work_left -= t->work;
}

void schedule_again_alone(schedule *s, task *t) {
    vacate(s, t, TASK_WAITING);
    t->size = FOR_THE_LEAD_ALONE;
    s->first_waiting = s->first_for_others = 0;
}
