/* Streams an exhaustive pattern through a group of cases that share their input. Each chunk is made and uploaded
 * once. The backend then runs case after case, while a second thread computes and compares what is wanted. */
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>

#include "cases/op.h"
#include "inputs/pattern.h"
#include "worker/worker.h"

#define SLOTS 3
#define SLOT_ALIGNMENT 256

typedef struct member {
    trial t; /* for its case, result and stage; its operands' data belong to the stream */
    int64_t compared;
    int64_t wrong_chunks; /* written by the judging thread alone */
    int64_t first_wrong_chunk;
    bool running; /* written by the backend's thread alone */
} member;

typedef struct stream {
    const worker *by;
    member *members;
    size_t count;
    void *input;
    uint8_t *want, *slots; /* room for one case's outputs, and a ring of SLOTS more */
    int64_t slot_bytes;
    struct {
        member *from; /* NULL ends the stream */
        int64_t chunk;
    } queue[SLOTS];
    sem_t filled, emptied;
} stream;

static int64_t packed_bytes(const operands *set) {
    return total_bytes(set, true) + (int64_t)set->count * SLOT_ALIGNMENT;
}

static operands with_outputs_in(const member *m, uint8_t *memory) {
    operands set = m->t.want;
    for (size_t i = 0; i < set.count; i++)
        if (set.items[i].is_output) {
            set.items[i].tensor.data = memory;
            memory += round_up(operand_bytes(&set.items[i]), SLOT_ALIGNMENT);
        }
    return set;
}

static void *judge_stream(void *argument) {
    stream *s = argument;
    const backend *b = &s->by->under_test;
    /* One core is left to the thread that drives the device. */
    omp_set_num_threads((int)max_i64(omp_get_max_threads() - !b->on_host, 1));
    for (int64_t turn = 0;; turn++) {
        while (sem_wait(&s->filled) != 0)
            continue;
        member *m = s->queue[turn % SLOTS].from;
        if (!m)
            return NULL;
        operands want = with_outputs_in(m, s->want);
        operands got = with_outputs_in(m, s->slots + turn % SLOTS * s->slot_bytes);
        bool right = consult_oracle(m->t.judging.oracle, &m->t.c, &want, &(qc_error){0}) &&
                     count_mismatches(&m->t.c, &want, &got, leniency_for(b), NULL) == 0;
        if (!right && m->wrong_chunks++ == 0)
            m->first_wrong_chunk = s->queue[turn % SLOTS].chunk;
        m->compared += count_compared(&got);
        sem_post(&s->emptied);
    }
}

static void wait_for_slots(stream *s, int count) {
    for (int i = 0; i < count; i++)
        while (sem_wait(&s->emptied) != 0)
            continue;
}

/* Makes the small inputs, and stages everything but the first input, which the group shares. */
static bool prepare_member(stream *s, member *m) {
    trial *t = &m->t;
    qc_error error;
    t->c.chunk = 0;
    if (!trial_make_inputs(t))
        return false;
    if (s->input)
        free(t->want.items[0].tensor.data);
    else
        s->input = t->want.items[0].tensor.data;
    t->want.items[0].tensor.data = s->input;

    operands own = t->want;
    own.items[0].tensor.rows = 0;
    qc_status status = stage_open(&t->staged, &s->by->under_test, &t->c, &own, &error);
    if (status == QC_OK)
        status = stage_upload_inputs(&t->staged, &own, poisons[0], &error);
    if (status == QC_OK)
        status = stage_poison_outputs(&t->staged, poisons[0], &error);
    s->slot_bytes =
        max_i64(s->slot_bytes, packed_bytes(&t->want) / SLOT_ALIGNMENT * SLOT_ALIGNMENT + SLOT_ALIGNMENT);
    return accept_status(&t->result, status, &error);
}

static qc_status run_member(const stream *s, const member *m, const stage *shared, uint8_t *slot, qc_error *error) {
    const backend *b = &s->by->under_test;
    operands remote = m->t.staged.set;
    remote.items[0].tensor = shared->set.items[0].tensor;
    operands got = with_outputs_in(m, slot);
    enter_backend(b);
    qc_status status = backend_run(b, &m->t.c, &remote, error);
    if (status == QC_OK)
        status = stage_fetch_outputs(&m->t.staged, &got, poisons[0], error);
    leave_backend(b);
    return status;
}

static qc_status stream_chunks(stream *s, const member *leader, int64_t chunks, qc_error *error) {
    test_case c = leader->t.c;
    operands input = leader->t.want;
    input.count = 1;
    stage shared;
    qc_status status = stage_open(&shared, &s->by->under_test, &c, &input, error);
    int64_t turn = 0;
    for (c.chunk = 0; c.chunk < chunks && status == QC_OK; c.chunk++) {
        /* The judge must be done with the last chunk's input. */
        wait_for_slots(s, SLOTS);
        fill_values(&c, &input.items[0].tensor);
        for (int i = 0; i < SLOTS; i++)
            sem_post(&s->emptied);
        status = stage_upload_inputs(&shared, &input, poisons[0], error);
        for (member *m = s->members; m < s->members + s->count && status == QC_OK; m++) {
            if (!m->running)
                continue;
            wait_for_slots(s, 1);
            qc_error why = {"the backend gave no reason"};
            m->running = accept_status(
                &m->t.result, run_member(s, m, &shared, s->slots + turn % SLOTS * s->slot_bytes, &why), &why);
            s->queue[turn % SLOTS].from = m;
            s->queue[turn % SLOTS].chunk = c.chunk;
            turn += m->running;
            sem_post(m->running ? &s->filled : &s->emptied);
        }
        send_message(json_pack("{sf}", "progress", (double)(c.chunk + 1) / (double)chunks));
    }
    wait_for_slots(s, 1);
    s->queue[turn % SLOTS].from = NULL;
    sem_post(&s->filled);
    stage_close(&shared);
    return status;
}

static qc_status run_stream(stream *s, const member *leader, int64_t chunks, qc_error *error) {
    const backend *b = &s->by->under_test;
    if (!(s->want = allocate_data(s->slot_bytes, error)) ||
        !(s->slots = allocate_data(SLOTS * s->slot_bytes, error)))
        return QC_FAILED;
    /* Pinning only makes downloads faster, so a refusal is no failure. */
    bool pinned = b->api.pin && b->api.pin(b->state, s->slots, (size_t)(SLOTS * s->slot_bytes), 1, error) == QC_OK;
    pthread_t thread;
    qc_status status = QC_FAILED;
    set_error(error, "cannot start a thread");
    if (sem_init(&s->filled, 0, 0) == 0 && sem_init(&s->emptied, 0, SLOTS) == 0 &&
        pthread_create(&thread, NULL, judge_stream, s) == 0) {
        status = stream_chunks(s, leader, chunks, error);
        pthread_join(thread, NULL);
    }
    if (pinned && status == QC_OK)
        status = b->api.pin(b->state, s->slots, (size_t)(SLOTS * s->slot_bytes), 0, error);
    return status;
}

/* A failing chunk is tried again as a case of its own, for the details and the scalar code's word. */
static void describe_wrong_chunk(const stream *s, member *m) {
    test_case single = m->t.c;
    char *number = format_string("%" PRId64, m->first_wrong_chunk);
    case_set(&single, "chunk", number, &(qc_error){0});
    free(number);
    qc_result again = try_case(&s->by->trials, &single);
    if (again.verdict == PASS)
        give_verdict(&again, WRONG, "a chunk was wrong, and right when it ran again");
    inherit_verdict(&m->t.result, &again);
    put_integer(s->by->extras, "wrong_chunks", m->wrong_chunks);
}

static void conclude_member(const stream *s, member *m, int64_t chunks) {
    text damage = {0};
    qc_error error;
    operands got = with_outputs_in(m, s->slots);
    if (!accept_status(&m->t.result, stage_download_outputs(&m->t.staged, &got, poisons[0], &damage, &error),
                       &error))
        return;
    m->t.result.judged = QC_JUDGED_EXACT;
    m->t.result.compared = m->compared;
    put_integer(s->by->extras, "chunks", chunks);
    if (m->wrong_chunks)
        describe_wrong_chunk(s, m);
    else if (damage.length)
        give_verdict(&m->t.result, WRONG, damage.chars);
    text_free(&damage);
}

void serve_exhaustive(worker *w, const json_t *request) {
    const json_t *ids = json_object_get(request, "cases");
    stream s = {.by = w, .members = must_allocate(json_array_size(ids), sizeof(member))};
    const member *leader = NULL;
    int64_t chunks = 0;
    for (size_t i = 0; i < json_array_size(ids); i++) {
        test_case c;
        if (!requested_case(w, json_string_value(json_array_get(ids, i)), &c))
            continue;
        member *m = &s.members[s.count++];
        chunks = case_chunks(&c);
        m->running = trial_begin(&m->t, &w->trials, &c) && trial_is_evidence(&m->t) && prepare_member(&s, m);
        leader = m->running ? m : leader;
    }
    qc_error error;
    qc_status status = leader ? run_stream(&s, leader, chunks, &error) : QC_OK;
    for (member *m = s.members; m < s.members + s.count; m++) {
        if (m->running && accept_status(&m->t.result, status, &error))
            conclude_member(&s, m, chunks);
        if (m->t.want.items[0].tensor.data == s.input)
            m->t.want.items[0].tensor.data = NULL;
        send_result(w, trial_end(&m->t));
    }
    free(s.input);
    free(s.want);
    free(s.slots);
    free(s.members);
}
