/* Work queues as data, completion queues, and their channels. */

enum { SCATTER = 32 };

/* A send or a receive. `data` is a copy of its buffers if it was posted inline. */
struct request { struct ibv_send_wr wr; int count; struct ibv_sge list[BUFFERS]; char *data; bool malformed; };

/* Requests from `head` to `tail` wait. A slot is free again only once a poll has `retired` it. */
struct queue { unsigned retired, head, tail, limit, buffers; struct request *entries; };

struct srq { struct ibv_srq base; struct queue receives; int users; };

struct qp {
  struct ibv_qp base;
  struct ibv_qp_attr path;
  struct queue sends, receives;
  uint32_t psn, max_inline;
  /* How many sends a completion has covered, polled or not. */
  unsigned covered;
  int unacknowledged, port, pkey, reads, access;
  bool scatters, signals_all;
  /* On iWARP, the side that listened may not send before it has received. */
  bool must_listen;
};

/* A completion. If `scattered`, the poll copies `message` to the addresses in `to`. */
struct cqe {
  struct ibv_wc wc;
  bool send, scattered;
  unsigned position;
  char message[SCATTER];
  struct ibv_sge *to;
};

struct channel { struct ibv_comp_channel base; int writer; };
/* With the knob "late", a poll finds nothing until one of the queue's pairs has begun `closing`. */
struct cq { struct ibv_cq base; bool armed, closing; int users; unsigned head, tail; struct cqe *entries; };

static struct qp *qps[PAIRS];

static struct qp *find_pair(uint32_t number) {
  struct qp *qp = qps[number % PAIRS];
  return qp && qp->base.qp_num == number ? qp : NULL;
}

static struct queue *receives_of(struct qp *qp) {
  return qp->base.srq ? &((struct srq *)qp->base.srq)->receives : &qp->receives;
}

static struct request *oldest(struct queue *queue) {
  return queue->head == queue->tail ? NULL : &queue->entries[queue->head % queue->limit];
}

static struct cqe *entry_at(struct cq *cq, unsigned index) { return &cq->entries[index % cq->base.cqe]; }

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context) {
  int ends[2];
  if (PLAIN(context, "create_comp_channel") || pipe2(ends, O_CLOEXEC)) return NULL;
  fcntl(ends[1], F_SETPIPE_SZ, 1 << 20);
  struct channel *channel = malloc(sizeof *channel);
  *channel = (struct channel){{context, ends[0]}, ends[1]};
  return &channel->base;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel) {
  if (channel->refcnt) return EBUSY;
  PLAIN(channel->context, "destroy_comp_channel");
  close(channel->fd);
  close(((struct channel *)channel)->writer);
  free(channel);
  return 0;
}

/* Returns NULL as the provider does for a size beyond its limits. */
static void *too_large(struct ibv_device *device) {
  errno = knob(device, 0, "no_error_numbers") ? 0 : EINVAL;
  return NULL;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *user, struct ibv_comp_channel *channel,
                             int vector) {
  LOCKED;
  if (entries < 1 || entries > limits(context->device).max_cqe) return too_large(context->device);
  if (entries > knob(context->device, entries, "pinnable_cqe")) return errno = ENOMEM, NULL;
  if (call(context->device, "create_cq", " entries=%d", entries)) return NULL;
  struct cq *cq = calloc(1, sizeof *cq);
  cq->base = (struct ibv_cq){.context = context, .channel = channel, .cqe = entries};
  cq->entries = calloc(entries, sizeof *cq->entries);
  if (channel) channel->refcnt++;
  return context_of(context)->newest_cq = &cq->base;
}

int ibv_destroy_cq(struct ibv_cq *base) {
  LOCKED;
  struct cq *cq = (void *)base;
  int error = knob(base->context->device, 0, "fail.destroy_cq") ?: cq->users ? EBUSY : 0;
  if (error) return error;
  PLAIN(base->context, "destroy_cq");
  if (base->channel) base->channel->refcnt--;
  while (cq->head != cq->tail) free(entry_at(cq, cq->head++)->to);
  free(cq->entries);
  free(cq);
  return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **user) {
  int late = knob(channel->context->device, 0, "wake_us");
  if (late) usleep(late);
  return read(channel->fd, cq, sizeof *cq) == sizeof *cq ? 0 : -1;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count) {}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *out) {
  for (struct event event; read(context->async_fd, &event, sizeof event) == sizeof event;) {
    LOCKED;
    *out = (struct ibv_async_event){.element.port_num = event.subject, .event_type = event.type};
    PLAIN(context, "get_async_event");
    if (event.type == IBV_EVENT_PORT_ACTIVE || event.type == IBV_EVENT_PORT_ERR || event.type == IBV_EVENT_DEVICE_FATAL)
      return 0;
    if (event.type == IBV_EVENT_CQ_ERR) return out->element.cq = context_of(context)->newest_cq, 0;
    if (event.type == IBV_EVENT_SRQ_ERR) return out->element.srq = context_of(context)->newest_srq, 0;
    /* The events of a queue pair are withdrawn when it is destroyed. */
    if ((out->element.qp = (struct ibv_qp *)find_pair(event.subject)))
      return ((struct qp *)out->element.qp)->unacknowledged++, 0;
  }
  return -1;
}

void ibv_ack_async_event(struct ibv_async_event *event) {
  LOCKED;
  enum ibv_event_type type = event->event_type;
  if (type == IBV_EVENT_QP_ACCESS_ERR || type == IBV_EVENT_QP_REQ_ERR || type == IBV_EVENT_QP_FATAL ||
      type == IBV_EVENT_QP_LAST_WQE_REACHED || type == IBV_EVENT_COMM_EST)
    ((struct qp *)event->element.qp)->unacknowledged--;
}

const char *ibv_wc_status_str(enum ibv_wc_status status) { return "fake status"; }

static int req_notify_cq(struct ibv_cq *cq, int solicited) {
  LOCKED;
  ((struct cq *)cq)->armed = true;
  return 0;
}

static void signal_if_armed(struct cq *cq) {
  if (cq->armed && write(((struct channel *)cq->base.channel)->writer, &cq, sizeof cq) != sizeof cq) abort();
  cq->armed = false;
}

/* Frees the slots that a completion stands for, and a send's covers the unsignalled ones before it. */
static void retire(struct cqe *cqe) {
  struct qp *qp = find_pair(cqe->wc.qp_num);
  if (qp && cqe->send) qp->sends.retired = cqe->position;
  else if (qp) receives_of(qp)->retired++;
  free(cqe->to);
}

static int poll_cq(struct ibv_cq *base, int most, struct ibv_wc *out) {
  LOCKED;
  struct cq *cq = (void *)base;
  int count = 0, error = knob(base->context->device, 0, "fail.poll_cq");
  if (!cq->closing && knob(base->context->device, 0, "late")) return 0;
  while (!error && count < most && cq->head != cq->tail) {
    struct cqe *cqe = entry_at(cq, cq->head++);
    /* By CPU, to the address in the request, whatever has become of its key. */
    for (uint32_t done = 0, index = 0; cqe->scattered && done < cqe->wc.byte_len; done += cqe->to[index++].length) {
      uint32_t left = cqe->wc.byte_len - done, room = cqe->to[index].length;
      memcpy((void *)cqe->to[index].addr, cqe->message + done, left < room ? left : room);
    }
    out[count++] = cqe->wc;
    retire(cqe);
  }
  return error ? -error : count;
}

/* Drops a queue pair's completions, without copying their messages. */
static void clean(struct cq *cq, struct qp *qp) {
  unsigned kept = cq->head;
  for (unsigned index = cq->head; index != cq->tail; index++) {
    if (entry_at(cq, index)->wc.qp_num == qp->base.qp_num) retire(entry_at(cq, index));
    else *entry_at(cq, kept++) = *entry_at(cq, index);
  }
  cq->tail = kept;
}

/* Ends a queue's oldest request, and returns its completion if it has one. An overflow aborts. */
static struct cqe *complete(struct qp *qp, struct queue *queue, struct ibv_wc wc) {
  bool send = queue == &qp->sends;
  struct request *request = oldest(queue);
  queue->head++;
  free(request->data);
  if (send && !wc.status && !qp->signals_all && !(request->wr.send_flags & IBV_SEND_SIGNALED)) return NULL;
  struct cq *cq = (void *)(send ? qp->base.send_cq : qp->base.recv_cq);
  if (cq->tail - cq->head >= (unsigned)cq->base.cqe) abort();
  /* The other fields of a failure mean nothing. */
  if (wc.status) wc = (struct ibv_wc){.status = wc.status, .opcode = 0x55, .byte_len = 0x55555555, .wc_flags = ~0u};
  if (send && wc.status && knob(qp->base.context->device, 0, "blames_oldest"))
    request = &queue->entries[qp->covered++ % queue->limit];
  else if (send) qp->covered = queue->head;
  wc.wr_id = request->wr.wr_id;
  wc.qp_num = qp->base.qp_num;
  struct cqe *cqe = entry_at(cq, cq->tail++);
  *cqe = (struct cqe){wc, send, .position = queue->head};
  signal_if_armed(cq);
  return cqe;
}
