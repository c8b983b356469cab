#include "base/parallel.h"

#include "base/memory.h"
#include "base/resource_limits.h"

#include <pthread.h>
#include <sched.h>

constexpr size_t STACK_BYTES = 1 << 20;

typedef struct {
    sn_task *task, *finish;
    void *context;
    senone_error *error;
    pthread_mutex_t lock; /* guards the members below */
    pthread_cond_t finish_index_changed;
    size_t task_count, next_index, next_finish_index;
    size_t first_failed_index; /* `task_count` if no task has failed */
    uint32_t worker_count;
} parallel_loop;

static uint64_t count_available_cpus(void)
{
    cpu_set_t allowed_cpus;
    if (sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus) != 0)
        return 1;
    const uint64_t cpu_count = CPU_COUNT(&allowed_cpus), cpu_limit = sn_read_cgroup_cpu_limit("");
    return SN_MIN(cpu_count, cpu_limit);
}

uint32_t sn_resolve_thread_count(uint32_t requested_count)
{
    const uint64_t thread_count = requested_count ? requested_count : count_available_cpus();
    return (uint32_t)SN_MIN(thread_count, (uint64_t)SN_MAX_THREADS);
}

/* Called with the lock held; releases it while `callback` runs. */
static void run_callback(parallel_loop *loop, sn_task *callback, size_t index,
                         uint32_t worker_index)
{
    senone_error error;
    pthread_mutex_unlock(&loop->lock);
    const bool ok = callback(loop->context, index, worker_index, &error);
    pthread_mutex_lock(&loop->lock);
    if (!ok && index < loop->first_failed_index) {
        loop->first_failed_index = index;
        if (loop->error)
            *loop->error = error;
    }
}

/* Called with the lock held; returns with it released. */
static void run_worker(parallel_loop *loop, uint32_t worker_index)
{
    while (loop->next_index < loop->first_failed_index) {
        const size_t index = loop->next_index++;
        run_callback(loop, loop->task, index, worker_index);
        if (!loop->finish)
            continue;
        while (loop->next_finish_index != index)
            pthread_cond_wait(&loop->finish_index_changed, &loop->lock);
        if (index < loop->first_failed_index)
            run_callback(loop, loop->finish, index, worker_index);
        loop->next_finish_index++;
        pthread_cond_broadcast(&loop->finish_index_changed);
    }
    pthread_mutex_unlock(&loop->lock);
}

static void *start_worker(void *argument)
{
    parallel_loop *loop = argument;
    pthread_mutex_lock(&loop->lock);
    run_worker(loop, ++loop->worker_count);
    return nullptr;
}

bool sn_parallel_ordered(size_t task_count, uint32_t thread_count, sn_task *task, sn_task *finish,
                         void *context, senone_error *error)
{
    parallel_loop loop = {.task = task,
                          .finish = finish,
                          .context = context,
                          .error = error,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .finish_index_changed = PTHREAD_COND_INITIALIZER,
                          .task_count = task_count,
                          .first_failed_index = task_count};
    pthread_t threads[SN_MAX_THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    thread_count = sn_resolve_thread_count(thread_count);
    const size_t target_thread_count = SN_MIN(task_count, thread_count);
    size_t started_count = 0;
    while (started_count + 1 < target_thread_count
           && pthread_create(&threads[started_count], &attributes, start_worker, &loop) == 0)
        started_count++;
    pthread_attr_destroy(&attributes);

    pthread_mutex_lock(&loop.lock);
    run_worker(&loop, 0);
    while (started_count > 0)
        pthread_join(threads[--started_count], nullptr);
    return loop.first_failed_index == task_count;
}

bool sn_parallel_for(size_t task_count, uint32_t thread_count, sn_task *task, void *context,
                     senone_error *error)
{
    return sn_parallel_ordered(task_count, thread_count, task, nullptr, context, error);
}
