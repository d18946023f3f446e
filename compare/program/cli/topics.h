/* The tables that everything else walks, as `list` prints them. */
#ifndef TOPICS_H
#define TOPICS_H

#include "base/base.h"

typedef struct topic {
    const char *name;
    void (*print)(void);
    bool is_long;         /* so it is printed only when asked for */
    const char *key_name; /* that takes its rows, if users can add to them */
    void (*print_own)(const char *name, const char *definition);
} topic;

/* NULL past the last. */
const topic *topic_at(size_t index);

#endif
