/* ucx_rcache REGIONS MIXED THREADS: CacheBenchmark's work on UCX's cache, unbounded, with empty callbacks. */
#include <limits.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucs/memory/rcache.h>

#include "rounds.h"

#define PAGE 4096UL
#define PICKS 65536
#define RIGHTS (PROT_READ | PROT_WRITE)

static ucs_rcache_t *cache;
static char *memory;
static uint64_t *layout;
static long regions, misses;
static struct {
  char *picks[PICKS];
  uint64_t next, sink;
} __attribute__((aligned(128))) lanes[2];

static ucs_status_t on_register(void *context, ucs_rcache_t *c, void *arg, ucs_rcache_region_t *region, uint16_t flags) {
  misses++;
  return UCS_OK;
}
static void on_deregister(void *context, ucs_rcache_t *c, ucs_rcache_region_t *region) {}
static void on_merge(void *context, ucs_rcache_t *c, void *arg, ucs_rcache_region_t *region) {}
static void on_dump(void *context, ucs_rcache_t *c, ucs_rcache_region_t *region, char *text, size_t size) {}

static inline uint64_t touch(char *address, size_t length) {
  ucs_rcache_region_t *region;
  if (ucs_rcache_get(cache, address, length, UCS_RCACHE_MIN_ALIGNMENT, RIGHTS, NULL, &region) != UCS_OK) abort();
  uint64_t key = region->priv;
  ucs_rcache_region_put(cache, region);
  return key;
}

static void roll(int thread) {
  uint64_t x = 0x9e3779b97f4a7c15UL * (thread + 1);
  for (int i = 0; i < PICKS; i++) {
    x ^= x << 13;
    x ^= x >> 7;
    x ^= x << 17;
    uint64_t region = layout[x & (regions - 1)];
    uint64_t page = (x >> 32) & ((1UL << (region & 63)) - 1);
    lanes[thread].picks[i] = memory + (region & -PAGE) + page * PAGE;
  }
}

static void hits(int thread, long count) {
  uint64_t next = lanes[thread].next, sum = 0;
  while (count--) sum += touch(lanes[thread].picks[next++ % PICKS], PAGE);
  lanes[thread].next = next;
  lanes[thread].sink += sum;
}

int main(int argc, char **argv) {
  if (argc != 4 || atoi(argv[3]) > 2) return 2;
  regions = atol(argv[1]);
  static const ucs_rcache_ops_t ops = {on_register, on_deregister, on_merge, on_dump};
  ucs_rcache_params_t params = {.region_struct_size = sizeof(ucs_rcache_region_t),
                                .ops = &ops,
                                .flags = UCS_RCACHE_FLAG_NO_PFN_CHECK,
                                .max_regions = ULONG_MAX,
                                .max_size = SIZE_MAX,
                                .max_unreleased = SIZE_MAX};
  if (ucs_rcache_create(&params, "peer", NULL, &cache) != UCS_OK) return 1;

  /* Aligned as the Java side is, which also gives UCX's page table its fewest nodes. */
  memory = mmap(NULL, 17UL << 30, RIGHTS, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return 1;
  memory += -(uintptr_t)memory & ((1UL << 30) - 1);
  layout = calloc(regions, sizeof *layout);
  uint64_t offset = 0;
  for (long i = 0; i < regions; i++) {
    int order = atoi(argv[2]) ? i % 15 : 4;
    layout[i] = offset | order;
    touch(memory + offset, PAGE << order);
    offset += PAGE << order;
  }
  for (int i = 0; i < 2; i++) roll(i);
  measure(hits, atoi(argv[3]), 10000);
  return misses != regions;
}
