/* Which batch a free worker takes next, and on how many threads. It knows nothing of processes. */
#ifndef SCHEDULE_H
#define SCHEDULE_H

#include "base/base.h"

/* A worker keeps the memory that it has used, on the host and on a device, so only one takes large batches. */
typedef enum task_size {
    FOR_ANY_WORKER,
    FOR_THE_LEAD,
    FOR_THE_LEAD_ALONE
} task_size;

typedef enum task_state {
    TASK_WAITING,
    TASK_RUNNING,
    TASK_DONE
} task_state;

typedef struct task {
    double work; /* in the units of WORK_A_SECOND */
    task_size size;
    task_state state;
    int64_t threads;
} task;

/* Roughly what one core gets through. */
#define WORK_A_SECOND 2e8

typedef struct schedule {
    task *tasks;
    size_t count;
    int64_t cores, jobs;
    bool fills_every_job; /* with equal shares of the cores. Otherwise a share follows its task's work */
    size_t first_waiting, first_for_others;
    size_t running, done;
    int64_t busy_threads;
    bool lead_is_alone;
    double work_left; /* of the tasks that are not done */
} schedule;

/* `dense` is the memory that a batch fills, and `spanned` that which it reserves. `limit` is the machine's. */
task_size size_task(double dense, double spanned, double limit, int64_t jobs);

/* Borrows the tasks, whose work and size are set. */
schedule schedule_tasks(task *tasks, size_t count, int64_t cores, int64_t jobs, bool fills_every_job);

/* The earliest task that such a worker may take, or NULL, and whether there is room for it now. */
task *schedule_next(schedule *s, bool is_lead);
bool schedule_has_room(const schedule *s, const task *t);

/* Starting a task chooses its threads. */
void schedule_start(schedule *s, task *t);
void schedule_finish(schedule *s, task *t);

/* Instead of finishing it. */
void schedule_again_alone(schedule *s, task *t);

#endif
