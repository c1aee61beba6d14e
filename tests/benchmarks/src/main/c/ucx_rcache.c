/* ucx_rcache REGIONS MIXED THREADS: CacheBenchmark's work on UCX's cache, unbounded, with empty callbacks. */
#include <limits.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucs/memory/rcache.h>

#include "rounds.h"

#define PAGE 4096UL
#define RIGHTS (PROT_READ | PROT_WRITE)

static ucs_rcache_t *cache;
static char *memory;
static long regions, misses;
/* Region i starts at i << stride_shift, and has 1 << (least_order + (i & order_mask)) pages. */
static int stride_shift, least_order, order_mask;
static struct {
  uint64_t random, sink;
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

static void hits(int thread, long count) {
  uint64_t x = lanes[thread].random, sum = 0;
  while (count--) {
    x ^= x << 13;
    x ^= x >> 7;
    x ^= x << 17;
    uint64_t region = x & (regions - 1);
    uint64_t page = (x >> 32) & ((1UL << (least_order + (region & order_mask))) - 1);
    sum += touch(memory + (region << stride_shift) + page * PAGE, PAGE);
  }
  lanes[thread].random = x;
  lanes[thread].sink += sum;
}

int main(int argc, char **argv) {
  if (argc != 4 || atoi(argv[3]) > 2) return 2;
  regions = atol(argv[1]);
  order_mask = atoi(argv[2]) ? 15 : 0;
  least_order = atoi(argv[2]) ? 0 : 4;
  stride_shift = 13 + least_order + order_mask;
  static const ucs_rcache_ops_t ops = {on_register, on_deregister, on_merge, on_dump};
  ucs_rcache_params_t params = {.region_struct_size = sizeof(ucs_rcache_region_t),
                                .ops = &ops,
                                .flags = UCS_RCACHE_FLAG_NO_PFN_CHECK,
                                .max_regions = ULONG_MAX,
                                .max_size = SIZE_MAX,
                                .max_unreleased = SIZE_MAX};
  if (ucs_rcache_create(&params, "peer", NULL, &cache) != UCS_OK) return 1;

  /* Aligned as the Java side is, which also gives UCX's page table its fewest nodes. */
  memory = mmap(NULL, (regions << stride_shift) + (1UL << 30), RIGHTS, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return 1;
  memory += -(uintptr_t)memory & ((1UL << 30) - 1);
  for (long i = 0; i < regions; i++) touch(memory + (i << stride_shift), PAGE << (least_order + (i & order_mask)));
  for (int i = 0; i < 2; i++) lanes[i].random = 0x9e3779b97f4a7c15UL * (i + 1);
  measure(hits, atoi(argv[3]), 10000);
  return misses != regions;
}
