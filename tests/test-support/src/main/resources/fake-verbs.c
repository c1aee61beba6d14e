/*
 * A stand-in for libibverbs.so.1, librdmacm.so.1 and one function of libmlx5.so.1. Its
 * devices are the folders of $SYSFS_PATH/class/infiniband. In each, the files of fake/ are "knobs"
 * that set limits, quirks and failures (see FakeDevice.java), and fake/calls is a log. The file
 * fake/profile may name a family of profiles.h, whose knobs then apply by default.
 *
 * Queue pairs of one process talk to each other, and move their bytes at once. One lock guards all.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#undef ibv_query_port
#undef ibv_get_device_list

#ifndef SYSFS_ROOT
#define SYSFS_ROOT getenv("SYSFS_PATH")
#endif

/* Each part uses only those before it. */
#include "fake-verbs-parts/profiles.h"
#include "fake-verbs-parts/devices.h"
#include "fake-verbs-parts/regions.h"
#include "fake-verbs-parts/completions.h"
#include "fake-verbs-parts/wire.h"
#include "fake-verbs-parts/queue-pairs.h"
#include "fake-verbs-parts/windows.h"
#include "fake-verbs-parts/rdma-cm.h"

struct ibv_context *ibv_open_device(struct ibv_device *device) {
  if (call(device, "open_device", "%s", "")) return NULL;
  struct context *context = calloc(1, sizeof *context);
  context->empty = knob(device, 0, "empty");
  context->verbs.sz = sizeof context->verbs;
  context->verbs.query_device_ex = query_device_ex;
  context->verbs.context = (struct ibv_context){
      .device = device,
      .async_fd = open_events(device, context),
      .ops = {.poll_cq = poll_cq, .req_notify_cq = req_notify_cq, .post_send = post_send, .post_recv = post_recv,
              .post_srq_recv = post_srq_recv},
      .abi_compat = knob(device, 1, "extended") ? __VERBS_ABI_IS_EXTENDED : NULL};
  if (knob(device, 0, "windows")) {
    context->verbs.context.ops.alloc_mw = alloc_mw;
    context->verbs.context.ops.bind_mw = bind_mw;
    context->verbs.context.ops.dealloc_mw = dealloc_mw;
  }
  return &context->verbs.context;
}

int ibv_close_device(struct ibv_context *context) {
  PLAIN(context, "close_device");
  unlink(context_of(context)->events);
  close(context->async_fd);
  free(context_of(context));
  return 0;
}
