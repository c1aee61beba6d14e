/* libibverbs' fork tracking: protects and releases 64 KiB inside a mapping of 1 MiB. */
#include <infiniband/verbs.h>
#include <string.h>
#include <sys/mman.h>

#include "rounds.h"

int ibv_dontfork_range(void *base, size_t size);
int ibv_dofork_range(void *base, size_t size);

enum { MAPPING = 1 << 20, RANGE = 64 << 10 };
static char *range;

static void protect_and_release(int thread, long count) {
  while (count-- > 0) {
    if (ibv_dontfork_range(range, RANGE) != 0 || ibv_dofork_range(range, RANGE) != 0) exit(1);
  }
}

int main(void) {
  char *mapping = mmap(NULL, MAPPING, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED || ibv_fork_init() != 0) return 1;
  range = (char *)memset(mapping, 1, MAPPING) + RANGE;
  measure(protect_and_release, 1, 16);
  return 0;
}
