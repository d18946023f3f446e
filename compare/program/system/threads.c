#include "system/threads.h"

#include <omp.h>
#include <sys/resource.h>
#include <unistd.h>

#include "system/paths.h"
#include "system/reading.h"

#define MOST_THREADS 4096
#define ADDRESSES_A_THREAD (UINT64_C(256) << 20)

/* By default a waiting thread spins for milliseconds, often on the very core that the awaited thread needs. Some
 * tens of microseconds are enough to bridge one parallel loop and the next. */
static const char *const short_spins[][2] = {{"GOMP_SPINCOUNT", "1000"}, {"KMP_BLOCKTIME", "0"}};

void restart_with_short_spins(char **argv) {
    bool is_chosen = getenv("OMP_WAIT_POLICY") != NULL;
    for (size_t i = 0; i < COUNT_OF(short_spins); i++)
        is_chosen |= getenv(short_spins[i][0]) != NULL;
    for (size_t i = 0; i < COUNT_OF(short_spins); i++)
        if (is_chosen || setenv(short_spins[i][0], short_spins[i][1], 1) != 0)
            return;
    char *program = program_path();
    execv(program, argv);
    free(program);
}

/* 0 where the file or that word of it is missing, or is no number. */
static int64_t number_in(const char *folder, const char *name, size_t word) {
    char *path = join_path(folder, name);
    text contents = {0};
    read_text_file(path, 1 << 20, &contents, &(qc_error){0});
    strings words = split(text_chars(&contents), ' ');
    int64_t number = 0;
    if (word < words.count)
        parse_integer(words.items[word], 1, INT32_MAX, &number);
    strings_free(&words);
    text_free(&contents);
    free(path);
    return number;
}

int64_t cores_of_quota(const char *group_folder) {
    int64_t quota =
        max_i64(number_in(group_folder, "cpu.max", 0), number_in(group_folder, "cpu/cpu.cfs_quota_us", 0));
    int64_t period =
        max_i64(number_in(group_folder, "cpu.max", 1), number_in(group_folder, "cpu/cpu.cfs_period_us", 0));
    return period > 0 ? ceil_div(quota, period) : 0;
}

/* Each thread reserves addresses for a stack and a heap, and OpenMP ends the program if it cannot start one. */
static int64_t most_threads(void) {
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return max_i64(min_i64((int64_t)(limit.rlim_cur / ADDRESSES_A_THREAD), MOST_THREADS), 1);
}

void choose_threads(int64_t wanted) {
    int64_t threads = wanted > 0 ? wanted : omp_get_max_threads();
    /* A container sees all of its host's cores, whatever share of their time it has. */
    int64_t quota = wanted > 0 || getenv("OMP_NUM_THREADS") ? 0 : cores_of_quota("/sys/fs/cgroup");
    threads = min_i64(quota > 0 ? min_i64(threads, quota) : threads, most_threads());
    char *number = format_string("%" PRId64, threads);
    setenv("OMP_NUM_THREADS", number, 1);
    omp_set_num_threads((int)threads);
    free(number);
}
