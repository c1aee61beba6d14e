/* A libfabric of version 1.11 that takes signals when it is loaded, whatever the environment says. */
#include <signal.h>
#include <stdint.h>
#include <unistd.h>

static void leave(int number) { _exit(number); }

__attribute__((constructor)) static void take_signals(void) {
  signal(SIGSEGV, leave);
  signal(SIGTERM, leave);
}

uint32_t fi_version(void) { return 1 << 16 | 11; }
