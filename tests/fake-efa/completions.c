/* Completion queues, both ways to poll them, and completion channels. */
#include "adapter.h"

#include <fcntl.h>
#include <stddef.h>
#include <unistd.h>

struct cq {
  struct ibv_cq_ex ex; /* its handle is the index of its queue */
  struct efadv_cq direct;
  bool (*is_unsolicited)(struct efadv_cq *); /* the next member of efadv_cq in later headers */
  struct completion current;
  uint32_t events; /* read from the channel and not yet acknowledged */
};

/* What a channel's pipe carries. The serial shows an event of a queue that has been destroyed. */
struct event {
  uint32_t queue, serial;
};

struct channel {
  struct ibv_comp_channel channel;
  int write_fd;
};

static struct cq *cqs[MAX_QUEUES];

static void signal_channel(struct adapter *adapter, int fd, struct event event) {
  char path[64];
  if (adapter != self) {
    snprintf(path, sizeof path, "/proc/%u/fd/%d", adapter->address.pid, fd);
    fd = open(path, O_RDWR | O_CLOEXEC);
  }
  if (fd >= 0 && write(fd, &event, sizeof event) < 0) perror("fake-efa: cannot signal a channel");
  if (fd >= 0 && adapter != self) close(fd);
}

void complete(struct adapter *adapter, uint32_t number, struct completion completion) {
  struct queue *queue = &adapter->queues[number];
  if (queue->added - queue->polled == queue->size) {
    if (!adapter->overflows++) fprintf(stderr, "fake-efa: a queue of %u completions has overflowed.\n", queue->size);
    return;
  }
  completion.pair_serial = adapter->pairs[completion.pair].serial;
  queue->entries[queue->added & (queue->size - 1)] = completion;
  queue->added++;
  if (queue->armed) {
    queue->armed = false;
    adapter->signals++;
    signal_channel(adapter, queue->channel_fd, (struct event){number, queue->serial});
  }
}

static enum ibv_wc_status verbs_status(enum status status) {
  switch (status) {
    case OK: return IBV_WC_SUCCESS;
    case FLUSHED: return IBV_WC_WR_FLUSH_ERR;
    case BAD_LOCAL_KEY: return IBV_WC_LOC_PROT_ERR;
    case BAD_LOCAL_LENGTH: return IBV_WC_LOC_LEN_ERR;
    case BAD_REMOTE_ADDRESS: return IBV_WC_REM_ACCESS_ERR;
    case BAD_DESTINATION: return IBV_WC_REM_INV_RD_REQ_ERR;
    case NO_RECEIVE: return IBV_WC_RNR_RETRY_EXC_ERR;
    case BAD_REMOTE_LENGTH: return IBV_WC_REM_INV_REQ_ERR;
    case BAD_REMOTE_STATUS: return IBV_WC_BAD_RESP_ERR;
    case UNRESPONSIVE: return IBV_WC_RESP_TIMEOUT_ERR;
    case UNKNOWN_PEER: return IBV_WC_REM_OP_ERR;
  }
  return IBV_WC_GENERAL_ERR;
}

/* Takes a completion. As in libefa, one of a destroyed queue pair is used up and gives EINVAL. */
static int take(struct cq *cq) {
  struct queue *queue = &self->queues[cq->ex.handle];
  cq->current = queue->entries[queue->polled & (queue->size - 1)];
  queue->polled++;
  return retire(&cq->current) ? 0 : EINVAL;
}

static bool is_empty(struct cq *cq) { return self->queues[cq->ex.handle].polled == self->queues[cq->ex.handle].added; }

static struct completion *current(struct ibv_cq_ex *ex) { return &((struct cq *)ex)->current; }

/* libefa gives a read the opcode of a send. */
static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *ex) {
  return current(ex)->opcode == IBV_WC_RDMA_READ ? IBV_WC_SEND : current(ex)->opcode;
}
static uint32_t read_vendor_err(struct ibv_cq_ex *ex) { return current(ex)->status; }
static uint32_t read_byte_len(struct ibv_cq_ex *ex) { return current(ex)->length; }
static __be32 read_imm_data(struct ibv_cq_ex *ex) { return current(ex)->immediate; }
static uint32_t read_qp_num(struct ibv_cq_ex *ex) { return current(ex)->pair; }
static uint32_t read_src_qp(struct ibv_cq_ex *ex) { return current(ex)->source_pair; }
static uint32_t read_slid(struct ibv_cq_ex *ex) { return current(ex)->source_handle; }
static unsigned read_wc_flags(struct ibv_cq_ex *ex) { return current(ex)->has_immediate ? IBV_WC_WITH_IMM : 0; }
static bool is_unsolicited(struct efadv_cq *direct) { return false; }

static int read_sgid(struct efadv_cq *direct, union ibv_gid *gid) {
  struct cq *cq = (struct cq *)((char *)direct - offsetof(struct cq, direct));
  if (cq->current.source_handle != NO_HANDLE) return -ENOENT;
  memcpy(gid, &cq->current.source, sizeof *gid);
  return 0;
}

int poll_cq(struct ibv_cq *plain, int most, struct ibv_wc *out) {
  struct cq *cq = (struct cq *)plain;
  int count = 0, error = 0;
  run_wire();
  if (is_empty(cq)) return 0;
  lock();
  while (count < most && !is_empty(cq) && !(error = take(cq))) {
    struct completion *taken = &cq->current;
    out[count++] = (struct ibv_wc){.wr_id = taken->id,
                                   .status = verbs_status(taken->status),
                                   .opcode = read_opcode(&cq->ex),
                                   .vendor_err = taken->status,
                                   .byte_len = taken->length,
                                   .imm_data = taken->immediate,
                                   .qp_num = taken->pair,
                                   .src_qp = taken->source_pair,
                                   .wc_flags = read_wc_flags(&cq->ex),
                                   .slid = taken->source_handle};
  }
  unlock();
  return count ?: -error;
}

static int next_poll(struct ibv_cq_ex *ex) {
  struct ibv_wc completion;
  int count = poll_cq(ibv_cq_ex_to_cq(ex), 1, &completion);
  if (count <= 0) return count ? -count : ENOENT;
  ex->wr_id = completion.wr_id;
  ex->status = completion.status;
  return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr) { return next_poll(ex); }

static void end_poll(struct ibv_cq_ex *ex) {}

/* Only a completion that comes after this call is signalled. */
int req_notify_cq(struct ibv_cq *cq, int solicited_only) {
  if (solicited_only) return EOPNOTSUPP;
  lock();
  self->queues[cq->handle].armed = cq->channel;
  unlock();
  return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *user, struct ibv_comp_channel *channel, int vector) {
  if (entries < 1 || entries > MAX_COMPLETIONS) return refuse(EINVAL);
  if (channel && !settings.events) return refuse(EOPNOTSUPP);
  uint32_t size = 1, number = 0;
  while (size < (uint32_t)entries) size *= 2;
  lock();
  while (number < MAX_QUEUES && self->queues[number].used) number++;
  if (number == MAX_QUEUES) {
    unlock();
    return refuse(ENOMEM);
  }
  struct queue *queue = &self->queues[number];
  queue->used = true;
  queue->armed = false;
  queue->channel_fd = channel ? ((struct channel *)channel)->write_fd : -1;
  queue->serial = ++self->serials;
  queue->size = size;
  queue->polled = queue->added = 0;
  if (channel) channel->refcnt++;
  struct cq *cq = cqs[number] = malloc(sizeof *cq);
  *cq = (struct cq){.ex = {.context = context, .channel = channel, .cq_context = user, .handle = number, .cqe = size,
                           .start_poll = start_poll, .next_poll = next_poll, .end_poll = end_poll,
                           .read_opcode = read_opcode, .read_vendor_err = read_vendor_err,
                           .read_byte_len = read_byte_len, .read_imm_data = read_imm_data,
                           .read_qp_num = read_qp_num, .read_src_qp = read_src_qp,
                           .read_wc_flags = read_wc_flags, .read_slid = read_slid},
                    .direct = {.wc_read_sgid = read_sgid},
                    .is_unsolicited = is_unsolicited};
  unlock();
  return ibv_cq_ex_to_cq(&cq->ex);
}

struct ibv_cq_ex *efadv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr, struct efadv_cq_init_attr *direct, uint32_t size) {
  return (struct ibv_cq_ex *)ibv_create_cq(context, attr->cqe, attr->cq_context, attr->channel, attr->comp_vector);
}

struct efadv_cq *efadv_cq_from_ibv_cq_ex(struct ibv_cq_ex *ex) { return &((struct cq *)ex)->direct; }

/* There are no rings that a caller could read by itself. */
int efadv_query_cq(struct ibv_cq *cq, void *attr, uint32_t size) { return EOPNOTSUPP; }

int ibv_destroy_cq(struct ibv_cq *plain) {
  struct cq *cq = (struct cq *)plain;
  lock();
  /* Like libibverbs, wait until every event has been acknowledged. */
  while (cq->events) {
    unlock();
    usleep(100);
    lock();
  }
  bool busy = false;
  for (int i = 0; i < MAX_PAIRS; i++) busy |= self->pairs[i].used && self->pairs[i].receive_queue == plain->handle;
  if (!busy) {
    self->queues[plain->handle].used = false;
    if (plain->channel) plain->channel->refcnt--;
    free(cq);
  }
  unlock();
  return busy ? EBUSY : destroyed();
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC)) return NULL;
  struct channel *channel = malloc(sizeof *channel);
  *channel = (struct channel){{.context = context, .fd = ends[0]}, ends[1]};
  return &channel->channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel) {
  if (channel->refcnt) return EBUSY;
  close(channel->fd);
  close(((struct channel *)channel)->write_fd);
  free(channel);
  return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **user) {
  struct event event;
  while (read(channel->fd, &event, sizeof event) == sizeof event) {
    lock();
    bool alive = self->queues[event.queue].used && self->queues[event.queue].serial == event.serial;
    if (alive) {
      cqs[event.queue]->events++;
      *cq = ibv_cq_ex_to_cq(&cqs[event.queue]->ex);
      *user = (*cq)->cq_context;
    }
    unlock();
    if (alive) return 0;
  }
  return -1;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count) {
  lock();
  ((struct cq *)cq)->events -= count;
  unlock();
}
