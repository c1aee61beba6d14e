/* What two connected queue pairs do with a request. */

/* The bytes of a request's buffers, as the device reaches them. */
struct pieces { int count; uint64_t length; struct { char *at; uint32_t length; } each[BUFFERS]; };

static struct ibv_device *device_of(struct qp *qp) { return qp->base.context->device; }

static bool is_iwarp(struct qp *qp) { return device_of(qp)->transport_type == IBV_TRANSPORT_IWARP; }

static struct qp *peer_of(struct qp *qp) { return find_pair(qp->path.dest_qp_num); }

/* By default a queue pair in error flushes nothing, like an adapter that has crashed. */
static void flush(struct qp *qp) {
  if (!knob(device_of(qp), 0, "flushes")) return;
  while (oldest(&qp->sends)) complete(qp, &qp->sends, (struct ibv_wc){.status = IBV_WC_WR_FLUSH_ERR});
  while (oldest(&qp->receives)) complete(qp, &qp->receives, (struct ibv_wc){.status = IBV_WC_WR_FLUSH_ERR});
}

static void to_error(struct qp *qp) {
  if (qp->base.state != IBV_QPS_ERR && qp->base.srq)
    raise_event(qp->base.context, IBV_EVENT_QP_LAST_WQE_REACHED, qp->base.qp_num);
  qp->base.state = IBV_QPS_ERR;
  flush(qp);
}

/* The responder breaks too, and hears of it by an event. */
static enum ibv_wc_status refuse(struct qp *responder, enum ibv_wc_status status) {
  bool access = status == IBV_WC_REM_ACCESS_ERR;
  raise_event(responder->base.context, access ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR, responder->base.qp_num);
  /* A pair that is its own peer breaks once its request has this status. */
  if (peer_of(responder) != responder) to_error(responder);
  return status;
}

static bool find_pieces(struct qp *qp, struct request *request, unsigned access, unsigned operation, struct pieces *out) {
  *out = (struct pieces){request->count};
  bool short_lengths = knob(device_of(qp), 0, "length_has_31_bits");
  for (int index = 0; index < request->count; index++) {
    struct ibv_sge buffer = request->list[index];
    if (short_lengths) buffer.length &= 0x7fffffff;
    out->each[index].length = buffer.length;
    out->each[index].at = request->data ? request->data + out->length : translate(qp->base.pd, buffer, access, operation);
    if (buffer.length && !out->each[index].at) return false;
    out->length += buffer.length;
  }
  return true;
}

static struct pieces one_piece(void *at, uint32_t length) { return (struct pieces){1, length, {{at, length}}}; }

/* Copies all of `from`, for which `to` has room. */
static void copy(struct pieces to, struct pieces from) {
  for (int source = 0, target = 0; source < from.count;) {
    uint32_t length = from.each[source].length;
    if (!length) { source++; continue; }
    if (!to.each[target].length) { target++; continue; }
    if (length > to.each[target].length) length = to.each[target].length;
    memmove(to.each[target].at, from.each[source].at, length);
    to.each[target].at += length, to.each[target].length -= length;
    from.each[source].at += length, from.each[source].length -= length;
  }
}

static struct ibv_wc arrival(struct ibv_send_wr *wr, uint32_t length) {
  bool immediate = wr->opcode != IBV_WR_SEND;
  return (struct ibv_wc){.opcode = wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
                         .byte_len = length, .wc_flags = immediate ? IBV_WC_WITH_IMM : 0,
                         .imm_data = immediate ? wr->imm_data : 0x55555555};
}

static enum ibv_wc_status deliver(struct qp *peer, struct ibv_send_wr *wr, struct pieces message) {
  struct queue *receives = receives_of(peer);
  struct request *receive = oldest(receives);
  struct pieces room;
  unsigned operation = peer->base.srq ? IBV_ODP_SUPPORT_SRQ_RECV : IBV_ODP_SUPPORT_RECV;
  bool found = find_pieces(peer, receive, IBV_ACCESS_LOCAL_WRITE, operation, &room);
  if (!found || room.length < message.length) {
    complete(peer, receives, (struct ibv_wc){.status = found ? IBV_WC_LOC_LEN_ERR : IBV_WC_LOC_PROT_ERR});
    to_error(peer);
    return found ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_REM_OP_ERR;
  }
  struct ibv_wc wc = arrival(wr, message.length);
  /* As if the sender had asked for it, on an adapter that lets a peer invalidate a region's key. */
  uint32_t invalidated = knob(device_of(peer), 0, "invalidated_key");
  if (invalidated) wc.wc_flags = IBV_WC_WITH_INV, wc.invalidated_rkey = invalidated;
  struct cqe *cqe = complete(peer, receives, wc);
  cqe->scattered = peer->scatters && message.length <= SCATTER;
  if (cqe->scattered) cqe->to = memcpy(malloc(sizeof receive->list), receive->list, sizeof receive->list);
  copy(cqe->scattered ? one_piece(cqe->message, SCATTER) : room, message);
  return IBV_WC_SUCCESS;
}

static enum ibv_wc_status run_atomic(struct qp *peer, struct ibv_send_wr *wr, struct pieces local) {
  if (!(peer->access & IBV_ACCESS_REMOTE_ATOMIC) || wr->wr.atomic.remote_addr % 8) return refuse(peer, IBV_WC_REM_INV_REQ_ERR);
  struct ibv_sge range = {wr->wr.atomic.remote_addr, 8, wr->wr.atomic.rkey};
  uint64_t *word = (void *)translate(peer->base.pd, range, IBV_ACCESS_REMOTE_ATOMIC, IBV_ODP_SUPPORT_ATOMIC);
  if (!word) return refuse(peer, IBV_WC_REM_ACCESS_ERR);
  uint64_t old = wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD
      ? __sync_fetch_and_add(word, wr->wr.atomic.compare_add)
      : __sync_val_compare_and_swap(word, wr->wr.atomic.compare_add, wr->wr.atomic.swap);
  copy(local, one_piece(&old, 8));
  return IBV_WC_SUCCESS;
}

static enum ibv_wc_status run_rdma(struct qp *peer, struct ibv_send_wr *wr, struct pieces local, unsigned operation) {
  bool read = wr->opcode == IBV_WR_RDMA_READ;
  unsigned right = read ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
  if (!(peer->access & right)) return refuse(peer, IBV_WC_REM_INV_REQ_ERR);
  /* No key is checked for no bytes, but Chelsio refuses key 0. */
  if (is_iwarp(peer) && !wr->wr.rdma.rkey) return refuse(peer, IBV_WC_REM_ACCESS_ERR);
  if (local.length) {
    struct ibv_sge range = {wr->wr.rdma.remote_addr, local.length, wr->wr.rdma.rkey};
    struct pieces remote = one_piece(translate(peer->base.pd, range, right, operation), local.length);
    if (!remote.each[0].at) return refuse(peer, IBV_WC_REM_ACCESS_ERR);
    copy(read ? local : remote, read ? remote : local);
  }
  if (wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM) complete(peer, receives_of(peer), arrival(wr, local.length));
  return IBV_WC_SUCCESS;
}

/* Returns the IBV_ODP_SUPPORT_* bit, which also serves as the kind of operation. */
static unsigned operation_of(struct ibv_send_wr *wr) {
  switch (wr->opcode) {
    case IBV_WR_SEND: case IBV_WR_SEND_WITH_IMM: return IBV_ODP_SUPPORT_SEND;
    case IBV_WR_RDMA_WRITE: case IBV_WR_RDMA_WRITE_WITH_IMM: return IBV_ODP_SUPPORT_WRITE;
    case IBV_WR_RDMA_READ: return IBV_ODP_SUPPORT_READ;
    default: return IBV_ODP_SUPPORT_ATOMIC;
  }
}

static bool fetches(struct ibv_send_wr *wr) { return operation_of(wr) & (IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC); }

static enum ibv_wc_status execute(struct qp *qp, struct qp *peer, struct request *request) {
  struct ibv_send_wr *wr = &request->wr;
  unsigned operation = operation_of(wr);
  struct pieces local;
  if (request->malformed) return IBV_WC_LOC_LEN_ERR;
  if (!request->count && wr->opcode == IBV_WR_RDMA_WRITE && knob(device_of(qp), 0, "fails_empty_writes"))
    return IBV_WC_LOC_QP_OP_ERR;
  /* On iWARP, the answer to a read is a write. */
  unsigned to_fill = is_iwarp(qp) ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_LOCAL_WRITE;
  if (!find_pieces(qp, request, fetches(wr) ? to_fill : 0, operation, &local)) return IBV_WC_LOC_PROT_ERR;
  if (local.length > (uint64_t)knob(device_of(qp), 1 << 30, "max_msg_sz")) return IBV_WC_LOC_LEN_ERR;
  /* A switch on the way drops the packets that are too long for it. */
  uint64_t carried = knob(device_of(qp), 4096, "path_mtu");
  if (local.length > carried && 128u << qp->path.path_mtu > carried) return IBV_WC_RETRY_EXC_ERR;
  if (operation == IBV_ODP_SUPPORT_SEND) return deliver(peer, wr, local);
  if (operation != IBV_ODP_SUPPORT_ATOMIC) return run_rdma(peer, wr, local, operation);
  return local.length == 8 ? run_atomic(peer, wr, local) : IBV_WC_LOC_LEN_ERR;
}

static bool answers(struct qp *peer, struct qp *qp) {
  if (!peer || (peer->base.state != IBV_QPS_RTS && peer->base.state != IBV_QPS_RTR)) return false;
  /* Of two members of a partition, one must be a full member. */
  return peer_of(peer) == qp && peer->path.rq_psn == qp->psn && (qp->pkey | peer->pkey) & 0x8000 &&
         port_state(device_of(qp), qp->port) == IBV_PORT_ACTIVE && port_state(device_of(peer), peer->port) == IBV_PORT_ACTIVE;
}

/* A write or a send has succeeded once TCP has it, and the peer's refusal only ends the connection. */
static enum ibv_wc_status seen_on_iwarp(struct ibv_send_wr *wr, enum ibv_wc_status status) {
  if (!status || status == IBV_WC_LOC_PROT_ERR) return status;
  return fetches(wr) ? IBV_WC_WR_FLUSH_ERR : IBV_WC_SUCCESS;
}

/* Runs a queue pair's requests until one has to wait. */
static void pump(struct qp *qp) {
  for (struct request *request; qp && qp->base.state == IBV_QPS_RTS && (request = oldest(&qp->sends));) {
    struct qp *peer = peer_of(qp);
    struct ibv_send_wr *wr = &request->wr;
    bool needs_receive = operation_of(wr) == IBV_ODP_SUPPORT_SEND || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    bool answered = answers(peer, qp);
    if (knob(device_of(qp), 0, "stalled") || (fetches(wr) && !qp->reads)) return;
    bool unready = answered && ((needs_receive && !oldest(receives_of(peer))) || qp->must_listen);
    if (unready && qp->path.rnr_retry) return;
    enum ibv_wc_status status =
        unready ? IBV_WC_RNR_RETRY_EXC_ERR : answered ? execute(qp, peer, request) : IBV_WC_RETRY_EXC_ERR;
    if (answered) peer->must_listen = false;
    complete(qp, &qp->sends, (struct ibv_wc){.status = is_iwarp(qp) ? seen_on_iwarp(wr, status) : status});
    if (status && is_iwarp(qp) && peer) to_error(peer);
    if (status) {
      to_error(qp);
      pump(peer);
    }
  }
}
