/*
 * Plays a script against the fork tracking of libibverbs, in a process of its own because two
 * trackers in one undo each other. Usage: verbs_tracker PAGES SCRIPT
 *
 * Each line is a letter, an offset and a length: p protects and r releases.
 * After each it prints a character per page: # with MADV_DONTFORK, a dot without.
 */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int ibv_dontfork_range(void *base, size_t size);
int ibv_dofork_range(void *base, size_t size);

static void print_flags(unsigned long base, size_t pages, size_t page) {
  char line[4200], flags[pages + 1];
  unsigned long start = 0, end = 0;
  FILE *smaps = fopen("/proc/self/smaps", "r");
  memset(flags, '_', pages);
  flags[pages] = 0;
  while (start < base + pages * page && fgets(line, sizeof line, smaps)) {
    if (line[0] < 'A' || line[0] > 'Z') {
      sscanf(line, "%lx-%lx", &start, &end);
    } else if (strncmp(line, "VmFlags:", 8) == 0) {
      for (size_t i = 0; i < pages; i++) {
        if (start <= base + i * page && base + i * page < end) {
          flags[i] = strstr(line, " dc") ? '#' : '.';
        }
      }
    }
  }
  fclose(smaps);
  puts(flags);
}

int main(int argc, char **argv) {
  const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
  FILE *script = argc == 3 ? fopen(argv[2], "r") : NULL;
  if (!script || ibv_fork_init() != 0) {
    return 2;
  }
  size_t page = getpagesize(), pages = atoi(argv[1]), offset, length;
  /* A low address comes first in smaps, which saves reading the rest. */
  char step, *base = mmap((void *)(1L << 30), pages * page, PROT_READ | PROT_WRITE, anonymous, -1, 0);
  while (fscanf(script, " %c %zu %zu", &step, &offset, &length) == 3) {
    if (step == 'p') {
      ibv_dontfork_range(base + offset, length);
    } else {
      ibv_dofork_range(base + offset, length);
    }
    print_flags((unsigned long)base, pages, page);
  }
  return 0;
}
