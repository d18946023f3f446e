/* The clock on a backend. It runs only while the backend has control, so a slow oracle is never a timeout. A worker
 * sets it and its keeper reads it, in memory that they share, so the many calls of a case wake nobody. */
#ifndef WATCH_H
#define WATCH_H

#include <stdbool.h>

/* Before the keeper forks. False, with errno, if there is no memory to share. */
bool watch_open(void);

/* For the worker: how long each turn of the backend may take from now on, 0 for ever, and the turns themselves. */
void watch_allow(double seconds);
void watch_backend(bool has_control);

/* For the keeper. True once, when a turn has outlasted its time. The worker then never leaves that turn. */
bool watch_expires(void);

#endif
