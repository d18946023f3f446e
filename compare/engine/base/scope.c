#include "base/scope.h"

#include <omp.h>
#include <pthread.h>
#include <search.h>
#include <setjmp.h>
#include <stdatomic.h>

typedef struct backend_block {
    void (*release)(void *state, void *memory);
    void *state, *memory;
    struct backend_block *next;
} backend_block;

/* What all the threads of one call share. */
typedef struct ledger {
    scope_settings settings;
    int level; /* of OpenMP's regions, where the call began */
    pthread_mutex_t lock;
    void *allocations; /* a tree of tsearch's */
    backend_block *backend_blocks;
    atomic_bool was_short;
} ledger;

typedef struct scope {
    ledger *shared;
    int parallel_level;
    jmp_buf escape;
} scope;

static _Thread_local scope *current;

static bool completes(ledger *shared, void (*work)(size_t, void *), size_t index, void *context) {
    scope *outer = current;
    scope inner = {shared, omp_get_level()};
    current = &inner;
    if (setjmp(inner.escape) != 0) {
        current = outer;
        return false;
    }
    work(index, context);
    current = outer;
    return true;
}

static ledger *cleaning_ledger(void) {
    return current && current->shared && current->shared->settings.cleans_up ? current->shared : NULL;
}

void abandon_scope(void) {
    /* Leaving a parallel region by a jump would leave its threads on a stack that is gone. */
    if (!current || !current->shared || current->parallel_level != omp_get_level())
        end_without_memory();
    for (ledger *shared = current->shared; current->parallel_level == shared->level && shared->backend_blocks;) {
        backend_block block = *shared->backend_blocks;
        shared->backend_blocks = block.next;
        block.release(block.state, block.memory);
    }
    longjmp(current->escape, 1);
}

typedef struct whole_call {
    void (*work)(void *context);
    void *context;
} whole_call;

static void run_whole_call(size_t unused, void *context) {
    (void)unused;
    const whole_call *call = context;
    call->work(call->context);
    if (cleaning_ledger() && current->shared->was_short)
        abandon_scope();
}

static void keep_allocation(void *memory) {
    (void)memory;
}

bool run_in_scope(scope_settings settings, void (*work)(void *context), void *context) {
    ledger shared = {settings, omp_get_level(), PTHREAD_MUTEX_INITIALIZER};
    bool finished = completes(&shared, run_whole_call, 0, &(whole_call){work, context});
    tdestroy(shared.allocations, finished ? keep_allocation : free);
    return finished;
}

void parallel_each(size_t count, bool threaded, void (*work)(size_t index, void *context), void *context) {
    ledger *shared = current ? current->shared : NULL;
    int abandoned = 0;
#pragma omp parallel for schedule(dynamic) reduction(| : abandoned) if (threaded)
    for (size_t i = 0; i < count; i++)
        abandoned |= abandoned || !completes(shared, work, i, context);
    if (abandoned)
        abandon_scope();
}

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

bool note_allocation(void *memory) {
    ledger *shared = cleaning_ledger();
    if (!shared)
        return true;
    pthread_mutex_lock(&shared->lock);
    bool noted = tsearch(memory, &shared->allocations, compare_addresses) != NULL;
    pthread_mutex_unlock(&shared->lock);
    return noted;
}

void forget_allocation(void *memory) {
    ledger *shared = cleaning_ledger();
    if (!shared || !memory)
        return;
    pthread_mutex_lock(&shared->lock);
    tdelete(memory, &shared->allocations, compare_addresses);
    pthread_mutex_unlock(&shared->lock);
}

void note_shortage(void) {
    if (current && current->shared)
        current->shared->was_short = true;
}

int64_t scope_memory_limit(void) {
    return current && current->shared ? current->shared->settings.memory_limit : 0;
}

void note_backend_memory(void (*release)(void *state, void *memory), void *state, void *memory) {
    ledger *shared = cleaning_ledger();
    if (!shared)
        return;
    backend_block *block = malloc(sizeof *block);
    if (!block || !note_allocation(block)) {
        free(block);
        release(state, memory);
        abandon_scope();
    }
    *block = (backend_block){release, state, memory, shared->backend_blocks};
    shared->backend_blocks = block;
}

void forget_backend_memory(const void *memory) {
    ledger *shared = cleaning_ledger();
    for (backend_block **link = shared ? &shared->backend_blocks : NULL; link && *link; link = &(*link)->next)
        if ((*link)->memory == memory) {
            backend_block *found = *link;
            *link = found->next;
            free(found);
            return;
        }
}
