/* One call into the engine. Bookkeeping that cannot get its memory abandons the call, so that the code in between
 * needs no check after each small allocation. */
#ifndef SCOPE_H
#define SCOPE_H

#include "base/base.h"

typedef struct scope_settings {
    int64_t memory_limit; /* 0 for the machine's */
    bool cleans_up; /* an abandoned call frees what it holds. Every free() must then reach forget_allocation */
} scope_settings;

/* False if the call was abandoned. One that cleans up also is if any tensor could not be allocated, since its
 * findings might then be fewer. */
bool run_in_scope(scope_settings settings, void (*work)(void *context), void *context);

/* Whoever links the engine defines this, for a thread that has no scope to abandon. */
_Noreturn void end_without_memory(void);

/* An OpenMP loop whose body may do bookkeeping. No other parallel region may. */
void parallel_each(size_t count, bool threaded, void (*work)(size_t index, void *context), void *context);

_Noreturn void abandon_scope(void);

/* For the allocators. False if the note itself could not be kept. */
bool note_allocation(void *memory);
void forget_allocation(void *memory);
void note_shortage(void);
int64_t scope_memory_limit(void);

/* For a backend's memory, which an abandoned call must give back too. */
void note_backend_memory(void (*release)(void *state, void *memory), void *state, void *memory);
void forget_backend_memory(const void *memory);

#endif
