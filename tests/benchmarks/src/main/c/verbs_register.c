/* Registers and deregisters one buffer on the first device, as MemorySuites.verbs does. */
#include <infiniband/verbs.h>

#include "rounds.h"

enum { LENGTH = 1 << 16 };

static struct ibv_pd *pd;
static char buffer[LENGTH];

static void work(int thread, long count) {
  while (count--) {
    struct ibv_mr *mr = ibv_reg_mr_iova2(pd, buffer, LENGTH, (uintptr_t)buffer, IBV_ACCESS_LOCAL_WRITE);
    if (!mr || ibv_dereg_mr(mr)) abort();
  }
}

int main(int count, char **arguments) {
  pd = ibv_alloc_pd(ibv_open_device(ibv_get_device_list(NULL)[0]));
  measure(work, atoi(arguments[1]), 10000);
}
