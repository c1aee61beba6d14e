/* Queue pairs and shared receive queues: creating, connecting, posting and destroying. */

static struct queue new_queue(unsigned limit, unsigned buffers) {
  return (struct queue){.limit = limit, .buffers = buffers, .entries = calloc(limit + 1, sizeof(struct request))};
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init) {
  struct ibv_device_attr most = limits(pd->context->device);
  if (!most.max_srq) return errno = EOPNOTSUPP, NULL;
  if (init->attr.max_wr > (unsigned)most.max_srq_wr || init->attr.max_sge > (unsigned)most.max_srq_sge)
    return too_large(pd->context->device);
  if (PLAIN(pd->context, "create_srq")) return NULL;
  struct srq *srq = malloc(sizeof *srq);
  *srq = (struct srq){{.context = pd->context, .pd = pd}, new_queue(init->attr.max_wr, init->attr.max_sge)};
  return context_of(pd->context)->newest_srq = &srq->base;
}

int ibv_destroy_srq(struct ibv_srq *base) {
  LOCKED;
  struct srq *srq = (void *)base;
  int error = knob(base->context->device, 0, "fail.destroy_srq") ?: srq->users ? EBUSY : PLAIN(base->context, "destroy_srq");
  if (!error) free(srq->receives.entries), free(srq);
  return error;
}

static void count_users(struct qp *qp, int change) {
  ((struct cq *)qp->base.send_cq)->users += change;
  ((struct cq *)qp->base.recv_cq)->users += change;
  if (qp->base.srq) ((struct srq *)qp->base.srq)->users += change;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr) {
  LOCKED;
  static uint32_t next;
  struct ibv_device *device = pd->context->device;
  struct ibv_device_attr most = limits(device);
  struct ibv_qp_cap cap = attr->cap;
  if (cap.max_send_wr > (unsigned)most.max_qp_wr || cap.max_recv_wr > (unsigned)most.max_qp_wr ||
      cap.max_send_sge > (unsigned)most.max_sge || cap.max_recv_sge > (unsigned)most.max_sge ||
      cap.max_inline_data > knob(device, 64, "max_inline") ||
      cap.max_send_wr * ((192 + 16 * cap.max_send_sge + 63) / 64) > knob(device, INT32_MAX, "send_blocks"))
    return too_large(device);
  for (int tries = 0; qps[++next % PAIRS]; tries++)
    if (tries == PAIRS) return errno = ENOMEM, NULL;
  if (PLAIN(pd->context, "create_qp")) return NULL;
  struct qp *qp = qps[next % PAIRS] = malloc(sizeof *qp);
  *qp = (struct qp){
      .base = {.context = pd->context, .pd = pd, .send_cq = attr->send_cq, .recv_cq = attr->recv_cq, .srq = attr->srq,
               .qp_num = next},
      .sends = new_queue(cap.max_send_wr, cap.max_send_sge), .receives = new_queue(cap.max_recv_wr, cap.max_recv_sge),
      .max_inline = cap.max_inline_data, .scatters = knob(device, 0, "scatter"), .signals_all = attr->sq_sig_all};
  count_users(qp, 1);
  return &qp->base;
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
                                struct mlx5dv_qp_init_attr *direct) {
  if (attr->comp_mask != IBV_QP_INIT_ATTR_PD || attr->pd->context != context) return errno = EINVAL, NULL;
  struct ibv_qp *qp = ibv_create_qp(attr->pd, (struct ibv_qp_init_attr *)attr);
  if (qp && direct->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS &&
      direct->create_flags & MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE)
    ((struct qp *)qp)->scatters = false;
  return qp;
}

int ibv_destroy_qp(struct ibv_qp *base) {
  LOCKED;
  struct qp *qp = (void *)base;
  /* As in libibverbs, it waits until the pair's events that were read are acknowledged. */
  while (qp->unacknowledged) pthread_mutex_unlock(&lock), usleep(50), pthread_mutex_lock(&lock);
  ((struct cq *)base->recv_cq)->closing = true;
  if (PLAIN(base->context, "destroy_qp")) return errno;
  if (knob(device_of(qp), 0, "cleans_cq")) {
    clean((struct cq *)base->send_cq, qp);
    clean((struct cq *)base->recv_cq, qp);
  }
  count_users(qp, -1);
  qps[base->qp_num % PAIRS] = NULL;
  pump(peer_of(qp));
  for (; oldest(&qp->sends); qp->sends.head++) free(oldest(&qp->sends)->data);
  free(qp->sends.entries);
  free(qp->receives.entries);
  free(qp);
  return 0;
}

int ibv_modify_qp(struct ibv_qp *base, struct ibv_qp_attr *a, int mask) {
  LOCKED;
  struct qp *qp = (void *)base;
  struct ibv_device *device = base->context->device;
  struct ibv_ah_attr *ah = &a->ah_attr;
  int error = EINVAL;
  if (a->qp_state == IBV_QPS_ERR) {
    ((struct cq *)base->recv_cq)->closing = true;
    if (!(error = PLAIN(base->context, "to_error"))) to_error(qp), pump(peer_of(qp));
  } else if (a->qp_state == IBV_QPS_INIT && base->state <= IBV_QPS_INIT) {
    error = call(device, "to_init", " port=%d pkey=%d", a->port_num, a->pkey_index);
    qp->port = a->port_num;
    qp->pkey = pkey_at(device, a->port_num, a->pkey_index);
    qp->access = a->qp_access_flags & knob(device, ~0, "qp_access");
  } else if (a->qp_state == IBV_QPS_RTR && base->state == IBV_QPS_INIT && !is_iwarp(qp)) {
    error = call(device, "to_rtr", " port=%d dlid=%#x global=%d gid=%d mtu=%d sl=%d class=%d", ah->port_num, ah->dlid,
                 ah->is_global, ah->grh.sgid_index, 128 << a->path_mtu, ah->sl, ah->grh.traffic_class);
    qp->path = *a;
  } else if (a->qp_state == IBV_QPS_RTS && base->state == IBV_QPS_RTR) {
    error = call(device, "to_rts", " timeout=%d reads=%d", a->timeout, a->max_rd_atomic);
    qp->psn = a->sq_psn;
    qp->reads = a->max_rd_atomic;
    qp->path.rnr_retry = a->rnr_retry;
  }
  if (!error) base->state = a->qp_state;
  return error;
}

static uint64_t total_length(struct ibv_sge *list, int count) {
  uint64_t length = 0;
  while (count--) length += list[count].length;
  return length;
}

static int bad_request(struct ibv_device *device, int error) { return knob(device, 0, "no_error_numbers") ? -1 : error; }

static int push(struct ibv_device *device, struct queue *queue, struct ibv_send_wr wr) {
  if (queue->tail - queue->retired >= queue->limit) return bad_request(device, ENOMEM);
  if ((unsigned)wr.num_sge > queue->buffers) return bad_request(device, EINVAL);
  bool counts = wr.opcode == IBV_WR_SEND || wr.opcode == IBV_WR_SEND_WITH_IMM || wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
  if (!wr.num_sge && wr.sg_list && !counts && knob(device, 0, "ignores_count")) wr.num_sge = 1;
  struct request *request = &queue->entries[queue->tail++ % queue->limit];
  *request = (struct request){wr, wr.num_sge};
  for (int index = 0; index < wr.num_sge; index++) request->list[index] = wr.sg_list[index];
  /* Inline data is read now, by CPU, and its keys are ignored. */
  char *next = request->data = wr.send_flags & IBV_SEND_INLINE ? malloc(MAX_INLINE) : NULL;
  for (int index = 0; next && index < wr.num_sge; index++)
    next = mempcpy(next, (void *)wr.sg_list[index].addr, wr.sg_list[index].length);
  return 0;
}

static int post_send(struct ibv_qp *base, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
  LOCKED;
  struct qp *qp = (void *)base;
  struct ibv_device *device = device_of(qp);
  int error = PLAIN(base->context, "doorbell");
  for (uint64_t length = 0; wr && !error; wr = wr->next) {
    bool stale = length && !wr->num_sge && knob(device, 0, "keeps_length");
    length = total_length(wr->sg_list, wr->num_sge);
    bool is_inline = wr->send_flags & IBV_SEND_INLINE;
    *bad = wr;
    error = base->state < IBV_QPS_RTS || (is_inline && (length > qp->max_inline || fetches(wr)))
        ? bad_request(device, EINVAL)
        : call(device, "post_send", " opcode=%d length=%lu signalled=%d inline=%d fence=%d", wr->opcode, length,
               !!(wr->send_flags & IBV_SEND_SIGNALED), is_inline, !!(wr->send_flags & IBV_SEND_FENCE))
              ?: push(device, &qp->sends, *wr);
    if (!error) qp->sends.entries[(qp->sends.tail - 1) % qp->sends.limit].malformed = stale;
  }
  if (base->state == IBV_QPS_ERR) flush(qp);
  pump(qp);
  return error;
}

static int push_receives(struct ibv_device *device, struct queue *queue, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  int error = 0;
  for (; wr && !error; wr = wr->next) {
    *bad = wr;
    error = call(device, "post_recv", " length=%lu", total_length(wr->sg_list, wr->num_sge))
        ?: push(device, queue, (struct ibv_send_wr){.wr_id = wr->wr_id, .sg_list = wr->sg_list, .num_sge = wr->num_sge});
  }
  return error;
}

static int post_recv(struct ibv_qp *base, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  LOCKED;
  struct qp *qp = (void *)base;
  int error = push_receives(device_of(qp), &qp->receives, wr, bad);
  if (base->state == IBV_QPS_ERR) flush(qp);
  pump(peer_of(qp));
  return error;
}

static int post_srq_recv(struct ibv_srq *base, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  LOCKED;
  int error = push_receives(base->context->device, &((struct srq *)base)->receives, wr, bad);
  for (int slot = 0; slot < PAIRS; slot++)
    if (qps[slot] && qps[slot]->base.srq == base) pump(peer_of(qps[slot]));
  return error;
}
