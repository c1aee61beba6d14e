/* The C peer of DataPathBenchmark.onEfa: 64-byte reads on SRD, so many at a time, with the calls that Pindown makes. */
#include <infiniband/efadv.h>
#include <string.h>

#include "rounds.h"

enum { LENGTH = 64, MOST = 32, QKEY = 1 };

static struct ibv_cq *cq;
static struct ibv_qp_ex *qp;
static struct ibv_ah *ah;
static struct ibv_mr *from, *to;
static char source[MOST * LENGTH], target[MOST * LENGTH];
static int in_flight;

static void require(int good, const char *what) {
  if (!good) {
    fprintf(stderr, "%s failed\n", what);
    exit(1);
  }
}

static void read_some(int thread, long count) {
  struct ibv_wc done[MOST];
  for (; count > 0; count -= in_flight) {
    ibv_wr_start(qp);
    for (int i = 0; i < in_flight; i++) {
      qp->wr_id = i;
      ibv_wr_rdma_read(qp, from->rkey, (uintptr_t)source + i * LENGTH);
      ibv_wr_set_sge(qp, to->lkey, (uintptr_t)target + i * LENGTH, LENGTH);
      ibv_wr_set_ud_addr(qp, ah, qp->qp_base.qp_num, QKEY);
    }
    require(!ibv_wr_complete(qp), "ibv_wr_complete");
    for (int left = in_flight; left > 0;) {
      int polled = ibv_poll_cq(cq, MOST, done);
      require(polled >= 0, "ibv_poll_cq");
      for (int i = 0; i < polled; i++) require(done[i].status == IBV_WC_SUCCESS, "a read");
      left -= polled;
    }
  }
}

static void make_ready(struct ibv_qp *pair) {
  struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY};
  require(!ibv_modify_qp(pair, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY), "INIT");
  attr.qp_state = IBV_QPS_RTR;
  require(!ibv_modify_qp(pair, &attr, IBV_QP_STATE), "RTR");
  attr.qp_state = IBV_QPS_RTS;
  require(!ibv_modify_qp(pair, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN), "RTS");
}

int main(int argc, char **argv) {
  in_flight = atoi(argv[1]);
  struct ibv_context *context = ibv_open_device(ibv_get_device_list(NULL)[0]);
  struct ibv_pd *pd = ibv_alloc_pd(context);
  cq = ibv_create_cq(context, MOST, NULL, NULL, 0);
  struct ibv_qp_init_attr_ex init = {.send_cq = cq, .recv_cq = cq, .cap = {MOST, 1, 1, 1}, .qp_type = IBV_QPT_DRIVER, .pd = pd,
                                     .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                                     .send_ops_flags = IBV_QP_EX_WITH_RDMA_READ};
  struct efadv_qp_init_attr direct = {.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD};
  struct ibv_qp *pair = efadv_create_qp_ex(context, &init, &direct, sizeof direct);
  require(pair != NULL, "efadv_create_qp_ex");
  make_ready(pair);
  qp = ibv_qp_to_qp_ex(pair);
  qp->wr_flags = IBV_SEND_SIGNALED;
  struct ibv_ah_attr path = {.port_num = 1, .is_global = 1};
  ibv_query_gid(context, 1, 0, &path.grh.dgid);
  ah = ibv_create_ah(pd, &path);
  from = ibv_reg_mr(pd, memset(source, 7, sizeof source), sizeof source, IBV_ACCESS_REMOTE_READ);
  to = ibv_reg_mr(pd, target, sizeof target, IBV_ACCESS_LOCAL_WRITE);
  measure(read_some, 1, 1024);
  require(!memcmp(source, target, in_flight * LENGTH), "the comparison");
}
