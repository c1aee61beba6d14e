/*
 * Reads 64 bytes with ibv_post_send and ibv_poll_cq, as DataPathBenchmark does. The arguments are
 * the reads in flight, and "plain" to post and signal each or "chained" to post them as one list
 * and signal every sixteenth.
 */
#include <infiniband/verbs.h>
#include <stdbool.h>

#include "rounds.h"

enum { LENGTH = 64, MOST = 32, SIGNAL_INTERVAL = 16 };

static char source[MOST * LENGTH], target[MOST * LENGTH];
static struct ibv_qp *qp;
static struct ibv_mr *remote, *local;
static int in_flight;
static bool chained;

static void work(int thread, long count) {
  struct ibv_sge buffers[MOST];
  struct ibv_send_wr requests[MOST] = {}, *bad;
  struct ibv_wc done[MOST];
  for (; count > 0; count -= in_flight) {
    int expected = 0;
    for (int i = 0; i < in_flight; i++) {
      bool last = !chained || i == in_flight - 1, signalled = last || (i + 1) % SIGNAL_INTERVAL == 0;
      struct ibv_send_wr *wr = &requests[i];
      buffers[i] = (struct ibv_sge){(uintptr_t)target + i * LENGTH, LENGTH, local->lkey};
      wr->wr_id = i;
      wr->next = last ? NULL : wr + 1;
      wr->sg_list = &buffers[i];
      wr->num_sge = 1;
      wr->opcode = IBV_WR_RDMA_READ;
      wr->send_flags = signalled ? IBV_SEND_SIGNALED : 0;
      wr->wr.rdma.remote_addr = (uintptr_t)source + i * LENGTH;
      wr->wr.rdma.rkey = remote->rkey;
      expected += signalled;
      if (last && ibv_post_send(qp, chained ? requests : wr, &bad)) abort();
    }
    while (expected) {
      int found = ibv_poll_cq(qp->send_cq, MOST, done);
      for (int i = 0; i < found; i++)
        if (done[i].status) abort();
      expected -= found;
    }
  }
}

int main(int count, char **arguments) {
  in_flight = atoi(arguments[1]);
  chained = !strcmp(arguments[2], "chained");
  struct ibv_context *context = ibv_open_device(ibv_get_device_list(NULL)[0]);
  struct ibv_pd *pd = ibv_alloc_pd(context);
  struct ibv_cq *cq = ibv_create_cq(context, 256, NULL, NULL, 0);
  qp = ibv_create_qp(pd, &(struct ibv_qp_init_attr){.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = {128, 128, 1, 1}});
  remote = ibv_reg_mr_iova2(pd, source, sizeof source, (uintptr_t)source, IBV_ACCESS_REMOTE_READ);
  local = ibv_reg_mr_iova2(pd, target, sizeof target, (uintptr_t)target, IBV_ACCESS_LOCAL_WRITE);
  memset(source, 7, sizeof source);
  measure(work, 1, 1000 * MOST);
  return memcmp(source, target, in_flight * LENGTH) != 0;
}
