/* SRD queue pairs: creating them, and posting to them. */
#include "adapter.h"

struct qp {
  struct ibv_qp_ex ex;
  struct ibv_qp_cap cap;
  bool signals_all;
  int retries;
  /* Posted, and not yet polled. */
  _Atomic uint32_t sends, receives;
  /* From wr_start to wr_complete, during which libefa holds a spin lock too. */
  pthread_spinlock_t building;
  struct request *batch; /* the latest first */
  uint32_t batch_size;
  int error;
};

static struct qp *qps[MAX_PAIRS];

/* Frees the place of a polled completion's request. Returns false if its queue pair is gone. */
bool retire(const struct completion *completion) {
  struct qp *qp = qps[completion->pair];
  if (!qp || self->pairs[completion->pair].serial != completion->pair_serial) return false;
  if (completion->opcode & IBV_WC_RECV) qp->receives--;
  else qp->sends--;
  return true;
}

static void wr_start(struct ibv_qp_ex *ex) {
  struct qp *qp = (struct qp *)ex;
  pthread_spin_lock(&qp->building);
  qp->batch = NULL;
  qp->batch_size = qp->error = 0;
}

static void fail_batch(struct ibv_qp_ex *ex, int error) {
  struct qp *qp = (struct qp *)ex;
  if (!qp->error) qp->error = error;
}

static struct request *latest(struct ibv_qp_ex *ex) { return ((struct qp *)ex)->batch; }

static void begin(struct ibv_qp_ex *ex, enum ibv_wc_opcode opcode, uint32_t key, uint64_t address) {
  struct qp *qp = (struct qp *)ex;
  bool signalled = qp->signals_all || ex->wr_flags & IBV_SEND_SIGNALED;
  bool other_flags = ex->wr_flags & ~(IBV_SEND_SIGNALED | IBV_SEND_INLINE);
  if (ex->qp_base.state != IBV_QPS_RTS || !signalled || other_flags) fail_batch(ex, EINVAL);
  if (qp->sends + ++qp->batch_size > qp->cap.max_send_wr) fail_batch(ex, ENOMEM);
  struct request *request = malloc(sizeof *request);
  *request = (struct request){.next = qp->batch, .id = ex->wr_id, .opcode = opcode, .remote_key = key,
                              .remote_address = address, .pair = ex->qp_base.qp_num, .handle = NO_HANDLE,
                              .send_queue = ex->qp_base.send_cq->handle, .retries = qp->retries};
  qp->batch = request;
}

static void add_immediate(struct ibv_qp_ex *ex, __be32 immediate) {
  latest(ex)->has_immediate = true;
  latest(ex)->immediate = immediate;
}

static void wr_send(struct ibv_qp_ex *ex) { begin(ex, IBV_WC_SEND, 0, 0); }
static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t key, uint64_t address) { begin(ex, IBV_WC_RDMA_READ, key, address); }
static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t key, uint64_t address) { begin(ex, IBV_WC_RDMA_WRITE, key, address); }

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 immediate) {
  wr_send(ex);
  add_immediate(ex, immediate);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t key, uint64_t address, __be32 immediate) {
  wr_rdma_write(ex, key, address);
  add_immediate(ex, immediate);
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t pair, uint32_t qkey) {
  latest(ex)->handle = ah->handle;
  latest(ex)->remote_pair = (uint16_t)pair;
  latest(ex)->qkey = qkey;
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *list) {
  struct request *request = latest(ex);
  if (count > (request->opcode == IBV_WC_SEND ? ((struct qp *)ex)->cap.max_send_sge : 1)) return fail_batch(ex, EINVAL);
  request->buffers = count;
  for (size_t i = 0; i < count; i++) {
    request->buffer[i] = list[i];
    request->length += list[i].length;
  }
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t key, uint64_t address, uint32_t length) {
  wr_set_sge_list(ex, 1, &(struct ibv_sge){address, length, key});
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *data, size_t length) {
  struct request *request = latest(ex);
  bool fits = request->length + length <= ((struct qp *)ex)->cap.max_inline_data;
  if (request->opcode != IBV_WC_SEND || !fits) return fail_batch(ex, EINVAL);
  memcpy(request->inline_data + request->length, data, length);
  request->length += length;
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_data_buf *list) {
  for (size_t i = 0; i < count; i++) wr_set_inline_data(ex, list[i].addr, list[i].length);
}

/* One bad request undoes the whole batch. */
static int wr_complete(struct ibv_qp_ex *ex) {
  struct qp *qp = (struct qp *)ex;
  int error = qp->error;
  if (error) {
    for (struct request *next; qp->batch; qp->batch = next) {
      next = qp->batch->next;
      free(qp->batch);
    }
  } else {
    qp->sends += qp->batch_size;
    lock();
    transmit(qp->batch);
    unlock();
  }
  pthread_spin_unlock(&qp->building);
  return error;
}

static void wr_abort(struct ibv_qp_ex *ex) {
  fail_batch(ex, ECANCELED);
  wr_complete(ex);
}

/* This older call takes only sends. */
int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
  struct ibv_qp_ex *ex = (struct ibv_qp_ex *)qp;
  for (; wr; wr = wr->next) {
    wr_start(ex);
    ex->wr_id = wr->wr_id;
    ex->wr_flags = wr->send_flags;
    wr_send(ex);
    if (wr->opcode == IBV_WR_SEND_WITH_IMM) add_immediate(ex, wr->imm_data);
    else if (wr->opcode != IBV_WR_SEND) fail_batch(ex, EINVAL);
    if (wr->send_flags & IBV_SEND_INLINE) {
      for (int i = 0; i < wr->num_sge; i++) wr_set_inline_data(ex, (void *)wr->sg_list[i].addr, wr->sg_list[i].length);
    } else {
      wr_set_sge_list(ex, wr->num_sge, wr->sg_list);
    }
    wr_set_ud_addr(ex, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
    int error = wr_complete(ex);
    if (error) {
      *bad = wr;
      return error;
    }
  }
  return 0;
}

static int add_receive(struct qp *qp, struct ibv_recv_wr *wr) {
  enum ibv_qp_state state = qp->ex.qp_base.state;
  if (state == IBV_QPS_RESET || state == IBV_QPS_ERR || (uint32_t)wr->num_sge > qp->cap.max_recv_sge) return EINVAL;
  if (qp->receives == qp->cap.max_recv_wr) return ENOMEM;
  qp->receives++;
  struct pair *pair = &self->pairs[qp->ex.qp_base.qp_num];
  struct receive *receive = &pair->receives[pair->posted++ % MAX_RECEIVES];
  *receive = (struct receive){.id = wr->wr_id, .buffers = wr->num_sge};
  for (int i = 0; i < wr->num_sge; i++) {
    receive->buffer[i] = wr->sg_list[i];
    /* The adapter's descriptor has 16 bits for it. */
    if (receive->buffer[i].length > UINT16_MAX) receive->buffer[i].length = UINT16_MAX;
  }
  return 0;
}

int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  int error = 0;
  lock();
  while (wr && !(error = add_receive((struct qp *)qp, wr))) wr = wr->next;
  unlock();
  if (error) *bad = wr;
  return error;
}

static int check_attributes(struct ibv_qp_init_attr_ex *attr, struct efadv_qp_init_attr *direct) {
  uint64_t operations = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
  if (self->caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ) operations |= IBV_QP_EX_WITH_RDMA_READ;
  if (self->caps & CAPS_RDMA_WRITE) operations |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
  if (direct->driver_qp_type != EFADV_QP_DRIVER_TYPE_SRD || attr->send_ops_flags & ~operations ||
      attr->comp_mask & ~(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)) {
    return EOPNOTSUPP;
  }
  struct ibv_qp_cap cap = attr->cap;
  bool whole = attr->qp_type == IBV_QPT_DRIVER && attr->comp_mask & IBV_QP_INIT_ATTR_PD && attr->send_cq && attr->recv_cq;
  bool fits = cap.max_send_wr <= MAX_SENDS && cap.max_recv_wr <= MAX_RECEIVES && cap.max_send_sge <= MAX_SEND_BUFFERS &&
              cap.max_recv_sge <= MAX_RECEIVE_BUFFERS && cap.max_inline_data <= MAX_INLINE;
  return whole && fits && !attr->srq && !direct->comp_mask ? 0 : EINVAL;
}

/* As in libefa, the function of an operation that was not asked for is NULL. */
static void fill_functions(struct ibv_qp_ex *ex, uint64_t operations) {
  ex->wr_start = wr_start;
  ex->wr_complete = wr_complete;
  ex->wr_abort = wr_abort;
  ex->wr_set_ud_addr = wr_set_ud_addr;
  ex->wr_set_sge = wr_set_sge;
  ex->wr_set_sge_list = wr_set_sge_list;
  ex->wr_set_inline_data = wr_set_inline_data;
  ex->wr_set_inline_data_list = wr_set_inline_data_list;
  if (operations & IBV_QP_EX_WITH_SEND) ex->wr_send = wr_send;
  if (operations & IBV_QP_EX_WITH_SEND_WITH_IMM) ex->wr_send_imm = wr_send_imm;
  if (operations & IBV_QP_EX_WITH_RDMA_READ) ex->wr_rdma_read = wr_rdma_read;
  if (operations & IBV_QP_EX_WITH_RDMA_WRITE) ex->wr_rdma_write = wr_rdma_write;
  if (operations & IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM) ex->wr_rdma_write_imm = wr_rdma_write_imm;
}

/* The lowest free number is taken, so a closed one comes back at once. */
struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr, struct efadv_qp_init_attr *direct, uint32_t size) {
  int error = check_attributes(attr, direct);
  if (error) return refuse(error);
  uint32_t number = 0;
  lock();
  while (number < MAX_PAIRS && qps[number]) number++;
  if (number == MAX_PAIRS) {
    unlock();
    return refuse(ENOMEM);
  }
  struct pair *pair = &self->pairs[number];
  pair->used = true;
  pair->receiving = false;
  pair->serial = ++self->serials;
  pair->domain = attr->pd->handle;
  pair->receive_queue = attr->recv_cq->handle;
  pair->taken = pair->posted = 0;
  struct qp *qp = qps[number] = malloc(sizeof *qp);
  *qp = (struct qp){.ex.qp_base = {.context = context, .qp_context = attr->qp_context, .pd = attr->pd, .send_cq = attr->send_cq,
                                   .recv_cq = attr->recv_cq, .qp_num = number, .qp_type = attr->qp_type, .state = IBV_QPS_RESET},
                    .cap = attr->cap,
                    .signals_all = attr->sq_sig_all};
  pthread_spin_init(&qp->building, PTHREAD_PROCESS_PRIVATE);
  if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) fill_functions(&qp->ex, attr->send_ops_flags);
  unlock();
  return &qp->ex.qp_base;
}

/* EFA has no reliable connections, and its unreliable datagrams are left out here. */
struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr) { return refuse(EOPNOTSUPP); }

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp) { return ((struct ibv_qp_ex *)qp)->wr_start ? (struct ibv_qp_ex *)qp : NULL; }

/* Takes the three steps up, each with the attributes that the kernel's driver requires and allows. */
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask) {
  int required = IBV_QP_STATE, optional = IBV_QP_QKEY;
  if (attr->qp_state == IBV_QPS_INIT) required |= IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
  if (attr->qp_state == IBV_QPS_RTS) required |= IBV_QP_SQ_PSN;
  if (attr->qp_state == IBV_QPS_RTS && self->caps & EFADV_DEVICE_ATTR_CAPS_RNR_RETRY) optional |= IBV_QP_RNR_RETRY;
  if (attr->qp_state != qp->state + 1 || attr->qp_state > IBV_QPS_RTS || (mask & ~optional) != (required & ~optional) ||
      (mask & required) != required || (mask & IBV_QP_PORT && attr->port_num != 1)) {
    return EINVAL;
  }
  /* A queue key with the top bit is privileged. */
  if (mask & IBV_QP_QKEY && attr->qkey >> 31) return EPERM;
  lock();
  qp->state = attr->qp_state;
  self->pairs[qp->qp_num].receiving = qp->state >= IBV_QPS_RTR;
  if (mask & IBV_QP_QKEY) self->pairs[qp->qp_num].qkey = attr->qkey;
  if (mask & IBV_QP_RNR_RETRY) ((struct qp *)qp)->retries = attr->rnr_retry;
  unlock();
  return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp) {
  lock();
  cancel_requests(qp->qp_num);
  self->pairs[qp->qp_num].used = false;
  qps[qp->qp_num] = NULL;
  unlock();
  free(qp);
  return destroyed();
}

int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t flags) { return 0; }

/* There are no rings that a caller could write by itself. */
int efadv_query_qp_wqs(struct ibv_qp *qp, void *send, void *receive, uint32_t size) { return EOPNOTSUPP; }
