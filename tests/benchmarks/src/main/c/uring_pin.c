/* A library that pins and unpins a buffer, by the two calls that the simulator makes. */
#define _GNU_SOURCE
#include <linux/io_uring.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int ring;

static void check(long result, const char *what) {
  if (result < 0) perror(what), exit(1);
}

__attribute__((constructor)) static void set_up(void) {
  struct io_uring_params params = {0};
  check(ring = syscall(SYS_io_uring_setup, 1, &params), "io_uring_setup");
  struct io_uring_rsrc_register table = {.nr = 16384, .flags = IORING_RSRC_REGISTER_SPARSE};
  check(syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS2, &table, sizeof table),
        "io_uring_register");
}

static void set_slot(struct iovec range) {
  struct io_uring_rsrc_update2 update = {.data = (unsigned long)&range, .nr = 1};
  check(syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS_UPDATE, &update, sizeof update),
        "io_uring_register");
}

void pin_and_unpin(void *address, long length, long count) {
  while (count--) {
    set_slot((struct iovec){address, length});
    set_slot((struct iovec){0});
  }
}
