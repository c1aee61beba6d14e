/* Chooses a page size and encodes a table in a plain loop: plan_table DRIVER PAGES. */
#include <stdint.h>
#include <string.h>

#include "rounds.h"

#define HOST_PAGE 4096UL

struct extent {
  uint64_t address, length;
};

static struct extent *extents;
static long extent_count;
static uint64_t iova = 0x7f0000000000, length, sizes, flags;
static int big_endian;

/* Stops, as Pindown does, once no size above the host's page is left. */
static uint64_t best_page_size(void) {
  uint64_t legal = sizes, at = iova, end = extents[0].address, bits = iova ^ end;
  for (long i = 0; i < extent_count && legal > HOST_PAGE; i++) {
    if (extents[i].address != end) bits |= at | extents[i].address;
    legal &= ((bits & -bits) << 1) - 1;
    at += extents[i].length;
    end = extents[i].address + extents[i].length;
  }
  return 1UL << (63 - __builtin_clzl(legal));
}

static void plan(int thread, long times) {
  while (times--) {
    uint64_t size = best_page_size(), low_bits = flags;
    long count = (iova + length - 1) / size - iova / size + 1, next = 0;
    uint64_t *table = malloc(count * sizeof *table), offset = 0;
    for (long i = 0; i < extent_count; i++) {
      struct extent extent = extents[i];
      for (; offset < extent.length; offset += size) {
        uint64_t entry = (extent.address + offset) | low_bits;
        table[next++] = big_endian ? __builtin_bswap64(entry) : entry;
      }
      offset -= extent.length;
    }
    __asm__ volatile("" : : "r"(table) : "memory");
    if (next != count) abort();
    free(table);
  }
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  int efa = !strcmp(argv[1], "efa"), mlx5 = !strcmp(argv[1], "mlx5");
  big_endian = !efa;
  sizes = efa || mlx5 ? 0xfffff000 : HOST_PAGE;
  flags = mlx5 ? 3 : efa || !strcmp(argv[1], "ehca") ? 0 : 1;
  extent_count = atol(argv[2]);
  length = extent_count * HOST_PAGE;
  extents = malloc(extent_count * sizeof *extents);
  for (long i = 0; i < extent_count; i++) {
    extents[i] = (struct extent){(1 + i * 2654435761UL % (1UL << 28)) * HOST_PAGE, HOST_PAGE};
  }
  measure(plan, 1, 1);
}
