/*
 * A libibverbs whose reads complete at once. It is the fake of the tests, with a post and a poll
 * that do what any provider must: take a spin lock, and write or read a completion. The post also
 * copies the bytes, in place of the adapter.
 */
#define ibv_open_device open_fake_device
#define ibv_reg_mr_iova2 register_fake_region
#include "../../../../test-support/src/main/resources/fake-verbs.c"
#undef ibv_open_device
#undef ibv_reg_mr_iova2

static pthread_spinlock_t spin;

__attribute__((constructor)) static void start(void) { pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE); }

/* A completion queue's entries, used as a ring whose size is a power of two. */
static struct ibv_wc *slot(struct cq *cq, unsigned index) {
  unsigned size = 2u << (31 - __builtin_clz(cq->base.cqe));
  return (struct ibv_wc *)cq->entries + (index & (size - 1));
}
_Static_assert(sizeof(struct cqe) >= 2 * sizeof(struct ibv_wc), "the ring fits");

/* What to add to a remote address, which may be an IOVA. Only one region is ever read. */
static uintptr_t to_pointer;

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned access) {
  if (access & IBV_ACCESS_REMOTE_READ) to_pointer = (uintptr_t)address - iova;
  return register_fake_region(pd, address, length, iova, access);
}

static int post_at_once(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
  struct cq *cq = (void *)qp->send_cq;
  pthread_spin_lock(&spin);
  for (; wr; wr = wr->next) {
    if (wr->opcode == IBV_WR_RDMA_READ)
      memcpy((void *)wr->sg_list->addr, (void *)(wr->wr.rdma.remote_addr + to_pointer), wr->sg_list->length);
    if (wr->send_flags & IBV_SEND_SIGNALED)
      *slot(cq, cq->tail++) = (struct ibv_wc){.wr_id = wr->wr_id, .opcode = IBV_WC_RDMA_READ, .qp_num = qp->qp_num};
  }
  signal_if_armed(cq);
  pthread_spin_unlock(&spin);
  return 0;
}

static int poll_at_once(struct ibv_cq *base, int most, struct ibv_wc *out) {
  struct cq *cq = (void *)base;
  int count = 0;
  pthread_spin_lock(&spin);
  while (count < most && cq->head != cq->tail) out[count++] = *slot(cq, cq->head++);
  pthread_spin_unlock(&spin);
  return count;
}

static int arm_at_once(struct ibv_cq *cq, int solicited) {
  pthread_spin_lock(&spin);
  ((struct cq *)cq)->armed = true;
  pthread_spin_unlock(&spin);
  return 0;
}

struct ibv_context *ibv_open_device(struct ibv_device *device) {
  struct ibv_context *context = open_fake_device(device);
  context->ops.post_send = post_at_once;
  context->ops.poll_cq = poll_at_once;
  context->ops.req_notify_cq = arm_at_once;
  return context;
}
