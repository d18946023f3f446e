/* What a worker does about the other workers on its machine. */
#ifndef SHARING_H
#define SHARING_H

#include "trial/backend.h"

/* Call it once, on the open backend. */
void share_machine(backend *b);

/* Begins a request, whose inputs and judges get this many threads, or all for 0. */
void take_share(int64_t threads);

/* Whether the backend has refused an allocation since then, which it might grant to a worker that is alone. */
bool was_refused_memory(void);

#endif
