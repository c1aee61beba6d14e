/* Times a C peer in the rounds that Bench.c asks for, one line of nanoseconds for each. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Does the work `count` times on the thread with this index. */
typedef void work_t(int thread, long count);

struct runner {
  pthread_t id;
  pthread_barrier_t *start;
  work_t *work;
  int thread;
  long batch;
  double nanos;
};

static inline double now_nanos(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

static inline long setting(const char *name, long fallback) {
  return getenv(name) ? atol(getenv(name)) : fallback;
}

static inline void *run_round(void *argument) {
  struct runner *runner = argument;
  double length = setting("BENCH_MILLIS", 200) * 1e6, spent;
  long done = 0;
  pthread_barrier_wait(runner->start);
  double begin = now_nanos();
  do {
    runner->work(runner->thread, runner->batch);
    done += runner->batch;
  } while ((spent = now_nanos() - begin) < length);
  runner->nanos = spent / done;
  return NULL;
}

/* Prints what one operation costs one thread. The clock is read once a batch; one round warms up. */
static inline void measure(work_t *work, int threads, long batch) {
  struct runner runners[threads];
  pthread_barrier_t start;
  pthread_barrier_init(&start, NULL, threads);
  for (long round = -1; round < setting("BENCH_ROUNDS", 5); round++) {
    double sum = 0;
    for (int i = 0; i < threads; i++) {
      runners[i] = (struct runner){.start = &start, .work = work, .thread = i, .batch = batch};
      pthread_create(&runners[i].id, NULL, run_round, &runners[i]);
    }
    for (int i = 0; i < threads; i++) {
      pthread_join(runners[i].id, NULL);
      sum += runners[i].nanos;
    }
    if (round >= 0) printf("%f\n", sum / threads);
  }
}
