/*
 * A stand-in for libibverbs.so.1. Its devices are the folders of $SYSFS_PATH/class/infiniband. In
 * each, the files of fake/ set limits and failures (see FakeDevice.java), and fake/calls is a log.
 * Queue pairs of one process talk to each other, and move their bytes at once.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#undef ibv_query_port
#undef ibv_get_device_list

#ifndef SYSFS_ROOT
#define SYSFS_ROOT getenv("SYSFS_PATH")
#endif

enum { DEVICES = 64, OBJECTS = 1024, DEPTH = 8192 };

struct context { bool empty; struct verbs_context verbs; };
struct channel { struct ibv_comp_channel base; int writer; };
struct mr { struct ibv_mr base; uint64_t iova; unsigned access; };
struct cq { struct ibv_cq base; bool armed; unsigned head, tail; struct ibv_wc entries[DEPTH]; };
struct request { struct ibv_send_wr wr; struct ibv_sge sge; };
struct queue { unsigned head, tail, limit; struct request entries[DEPTH]; };
struct qp { struct ibv_qp base; struct ibv_qp_attr path; uint32_t psn; struct queue sends, receives; };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ibv_device devices[DEVICES];
static struct mr *mrs[OBJECTS];
static struct qp *qps[OBJECTS];

static void unlock(int *unused) { pthread_mutex_unlock(&lock); }
#define LOCKED __attribute__((cleanup(unlock))) int held = pthread_mutex_lock(&lock)

static FILE *file_of(struct ibv_device *device, const char *name, const char *mode) {
  char path[512];
  snprintf(path, sizeof path, "%s/fake/%s", device->ibdev_path, name);
  return fopen(path, mode);
}

__attribute__((format(printf, 3, 4)))
static long long knob(struct ibv_device *device, long long value, const char *format, ...) {
  char name[128];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(name, sizeof name, format, arguments);
  va_end(arguments);
  FILE *file = file_of(device, name, "r");
  if (file) {
    if (fscanf(file, "%lld", &value) != 1) abort();
    fclose(file);
  }
  return value;
}

/* Returns the error that the test has set for the call, else logs it and returns 0. */
__attribute__((format(printf, 3, 4)))
static int call(struct ibv_device *device, const char *name, const char *format, ...) {
  int error = knob(device, 0, "fail.%s", name);
  FILE *log = error ? NULL : file_of(device, "calls", "a");
  if (log) {
    va_list arguments;
    va_start(arguments, format);
    fputs(name, log);
    vfprintf(log, format, arguments);
    fputc('\n', log);
    va_end(arguments);
    fclose(log);
  }
  return errno = error;
}
#define PLAIN(context, name) call((context)->device, name, "%s", "")

static bool is_empty(struct ibv_context *context) {
  return ((struct context *)((char *)context - offsetof(struct context, verbs.context)))->empty;
}

/* Devices and ports */

struct ibv_device **ibv_get_device_list(int *count) {
  LOCKED;
  char folder[192];
  snprintf(folder, sizeof folder, "%s/class/infiniband", SYSFS_ROOT);
  DIR *entries = opendir(folder);
  if (!entries) return errno = ENOSYS, NULL;
  struct ibv_device **list = calloc(DEVICES + 1, sizeof *list);
  int found = 0;
  for (struct dirent *entry; (entry = readdir(entries));) {
    if (entry->d_name[0] == '.') continue;
    struct ibv_device *device = devices;
    while (device->name[0] && strcmp(device->name, entry->d_name)) device++;
    snprintf(device->name, sizeof device->name, "%.63s", entry->d_name);
    snprintf(device->dev_name, sizeof device->dev_name, "uverbs0");
    snprintf(device->ibdev_path, sizeof device->ibdev_path, "%s/%.63s", folder, entry->d_name);
    device->transport_type = knob(device, IBV_TRANSPORT_IB, "transport");
    if (knob(device, 1, "provider")) list[found++] = device;
  }
  closedir(entries);
  if (count) *count = found;
  return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr) {
  struct ibv_device *device = context->device;
  *attr = (struct ibv_device_attr){
      .max_mr_size = knob(device, -1, "max_mr_size"), .page_size_cap = 0xfffff000,
      .max_mr = knob(device, OBJECTS, "max_mr"), .max_qp_wr = knob(device, 1024, "max_qp_wr"),
      .max_cqe = DEPTH, .max_qp_rd_atom = knob(device, 16, "max_qp_rd_atom"), .max_qp_init_rd_atom = 16,
      .atomic_cap = knob(device, IBV_ATOMIC_HCA, "atomic_cap"), .phys_port_cnt = knob(device, 1, "ports")};
  return PLAIN(context, "query_device");
}

static int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                           struct ibv_device_attr_ex *attr, size_t size) {
  memset(attr, 0, size);
  attr->odp_caps.general_caps = knob(context->device, 0, "odp");
  return ibv_query_device(context, &attr->orig_attr);
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *out) {
  struct ibv_device *device = context->device;
  struct ibv_port_attr *attr = (void *)out;
  attr->state = knob(device, IBV_PORT_ACTIVE, "port%d.state", port);
  attr->link_layer = knob(device, IBV_LINK_LAYER_INFINIBAND, "port%d.link_layer", port);
  attr->lid = knob(device, 0x9000 + port, "port%d.lid", port);
  attr->flags = knob(device, 0, "port%d.flags", port);
  attr->active_mtu = knob(device, IBV_MTU_4096, "port%d.mtu", port);
  attr->max_msg_sz = knob(device, 1 << 30, "max_msg_sz");
  attr->gid_tbl_len = 8;
  return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid) {
  struct ibv_device *device = context->device;
  bool ib = knob(device, IBV_LINK_LAYER_INFINIBAND, "port%d.link_layer", port) == IBV_LINK_LAYER_INFINIBAND;
  gid->global.subnet_prefix = htobe64(knob(device, ib ? 0xfe80ULL << 48 : 0, "port%d.gid%d.high", port, index));
  gid->global.interface_id = htobe64(knob(device, ib && !index ? port : 0, "port%d.gid%d.low", port, index));
  return 0;
}

/* Domains and regions */

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
  if (PLAIN(context, "alloc_pd")) return NULL;
  struct ibv_pd *pd = calloc(1, sizeof *pd);
  pd->context = context;
  return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd) { return PLAIN(pd->context, "dealloc_pd") ?: (free(pd), 0); }

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned access) {
  static struct ibv_mr nothing = {.lkey = 1, .rkey = 1};
  if (is_empty(pd->context)) return &nothing;
  LOCKED;
  struct ibv_device *device = pd->context->device;
  if (access & knob(device, 0, "refused_access")) return errno = EOPNOTSUPP, NULL;
  unsigned slot = 0;
  while (slot < OBJECTS && mrs[slot]) slot++;
  if (slot >= knob(device, OBJECTS, "max_mr")) return errno = ENOMEM, NULL;
  if (call(device, "reg_mr", " address=%#lx length=%zu iova=%#lx access=%#x", (uintptr_t)address, length, iova, access))
    return NULL;
  /* The top bit is set, to catch sign extension. */
  static uint32_t generation;
  uint32_t key = 1u << 31 | (++generation * OBJECTS + slot);
  struct mr *mr = mrs[slot] = malloc(sizeof *mr);
  *mr = (struct mr){{pd->context, pd, address, length, slot, key, key}, iova, access};
  return &mr->base;
}

int ibv_dereg_mr(struct ibv_mr *mr) {
  if (!mr->context) return 0;
  LOCKED;
  return PLAIN(mr->context, "dereg_mr") ?: (mrs[mr->handle] = NULL, free(mr), 0);
}

static char *translate(struct qp *qp, uint32_t key, uint64_t address, uint64_t length, unsigned access) {
  struct mr *mr = mrs[key % OBJECTS];
  if (!mr || mr->base.lkey != key || mr->base.pd != qp->base.pd || (mr->access & access) != access) return NULL;
  uint64_t offset = address - mr->iova;
  return offset <= mr->base.length && length <= mr->base.length - offset ? (char *)mr->base.addr + offset : NULL;
}

/* Completions */

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context) {
  int ends[2];
  if (PLAIN(context, "create_comp_channel") || pipe2(ends, O_CLOEXEC)) return NULL;
  struct channel *channel = malloc(sizeof *channel);
  *channel = (struct channel){{context, ends[0]}, ends[1]};
  return &channel->base;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel) {
  PLAIN(channel->context, "destroy_comp_channel");
  close(channel->fd);
  close(((struct channel *)channel)->writer);
  free(channel);
  return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *user, struct ibv_comp_channel *channel,
                             int vector) {
  if (PLAIN(context, "create_cq")) return NULL;
  struct cq *cq = calloc(1, sizeof *cq);
  cq->base = (struct ibv_cq){.context = context, .channel = channel, .cqe = entries};
  return &cq->base;
}

int ibv_destroy_cq(struct ibv_cq *cq) { return PLAIN(cq->context, "destroy_cq") ?: (free(cq), 0); }

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **user) {
  return read(channel->fd, cq, sizeof *cq) == sizeof *cq ? 0 : -1;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count) {}

const char *ibv_wc_status_str(enum ibv_wc_status status) { return "fake status"; }

static int req_notify_cq(struct ibv_cq *cq, int solicited) {
  LOCKED;
  ((struct cq *)cq)->armed = true;
  return 0;
}

static int poll_cq(struct ibv_cq *base, int most, struct ibv_wc *out) {
  LOCKED;
  struct cq *cq = (void *)base;
  if (knob(base->context->device, 0, "fail.poll_cq")) return -EIO;
  int count = 0;
  while (count < most && cq->head != cq->tail) out[count++] = cq->entries[cq->head++ % DEPTH];
  return count;
}

/* Ends a queue's oldest request. A failure halts the queue pair and, unkindly, flushes nothing. */
static void complete(struct qp *qp, struct queue *queue, enum ibv_wc_status status, uint32_t length) {
  struct cq *cq = (void *)(queue == &qp->sends ? qp->base.send_cq : qp->base.recv_cq);
  if (cq->tail - cq->head >= (unsigned)cq->base.cqe) abort();
  uint64_t id = queue->entries[queue->head++ % DEPTH].wr.wr_id;
  cq->entries[cq->tail++ % DEPTH] = (struct ibv_wc){.wr_id = id, .status = status, .byte_len = length};
  if (status) qp->base.state = IBV_QPS_ERR;
  if (cq->armed && write(((struct channel *)cq->base.channel)->writer, &cq, sizeof cq) != sizeof cq) abort();
  cq->armed = false;
}

/* Queue pairs */

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr) {
  LOCKED;
  static uint32_t next;
  if (attr->cap.max_send_wr > knob(pd->context->device, 1024, "max_qp_wr")) return errno = EINVAL, NULL;
  if (PLAIN(pd->context, "create_qp")) return NULL;
  while (qps[++next % OBJECTS]) {}
  struct qp *qp = qps[next % OBJECTS] = calloc(1, sizeof *qp);
  qp->base = (struct ibv_qp){
      .context = pd->context, .pd = pd, .send_cq = attr->send_cq, .recv_cq = attr->recv_cq, .qp_num = next};
  qp->sends.limit = attr->cap.max_send_wr;
  qp->receives.limit = attr->cap.max_recv_wr;
  return &qp->base;
}

static enum ibv_wc_status execute(struct qp *qp, struct qp *peer, struct request *request) {
  struct ibv_sge sge = request->sge;
  if (!sge.length) return IBV_WC_SUCCESS;
  if (sge.length > knob(qp->base.context->device, 1 << 30, "max_msg_sz")) return IBV_WC_LOC_LEN_ERR;
  bool read = request->wr.opcode == IBV_WR_RDMA_READ;
  char *local = translate(qp, sge.lkey, sge.addr, sge.length, read ? IBV_ACCESS_LOCAL_WRITE : 0);
  if (!local) return IBV_WC_LOC_PROT_ERR;
  if (request->wr.opcode == IBV_WR_SEND) {
    struct ibv_sge room = peer->receives.entries[peer->receives.head % DEPTH].sge;
    char *target = translate(peer, room.lkey, room.addr, room.length, IBV_ACCESS_LOCAL_WRITE);
    enum ibv_wc_status status = !target ? IBV_WC_LOC_PROT_ERR : room.length < sge.length ? IBV_WC_LOC_LEN_ERR : 0;
    if (!status) memmove(target, local, sge.length);
    complete(peer, &peer->receives, status, sge.length);
    return !target ? IBV_WC_REM_OP_ERR : status ? IBV_WC_REM_INV_REQ_ERR : 0;
  }
  char *remote = translate(peer, request->wr.wr.rdma.rkey, request->wr.wr.rdma.remote_addr, sge.length,
                           read ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE);
  if (!remote) return IBV_WC_REM_ACCESS_ERR;
  memmove(read ? local : remote, read ? remote : local, sge.length);
  return IBV_WC_SUCCESS;
}

static struct qp *peer_of(struct qp *qp) { return qps[qp->path.dest_qp_num % OBJECTS]; }

static void pump(struct qp *qp) {
  while (qp && qp->base.state == IBV_QPS_RTS && qp->sends.head != qp->sends.tail &&
         !knob(qp->base.context->device, 0, "stalled")) {
    struct qp *peer = peer_of(qp);
    struct request *request = &qp->sends.entries[qp->sends.head % DEPTH];
    if (!peer || peer->base.state != IBV_QPS_RTS || peer_of(peer) != qp || peer->path.rq_psn != qp->psn)
      complete(qp, &qp->sends, IBV_WC_RETRY_EXC_ERR, 0);
    else if (request->wr.opcode == IBV_WR_SEND && peer->receives.head == peer->receives.tail)
      return;
    else
      complete(qp, &qp->sends, execute(qp, peer, request), 0);
  }
}

int ibv_destroy_qp(struct ibv_qp *base) {
  LOCKED;
  if (PLAIN(base->context, "destroy_qp")) return errno;
  qps[base->qp_num % OBJECTS] = NULL;
  pump(peer_of((struct qp *)base));
  free(base);
  return 0;
}

int ibv_modify_qp(struct ibv_qp *base, struct ibv_qp_attr *a, int mask) {
  LOCKED;
  struct qp *qp = (void *)base;
  struct ibv_device *device = base->context->device;
  struct ibv_ah_attr *ah = &a->ah_attr;
  int error = EINVAL;
  if (a->qp_state == IBV_QPS_ERR) {
    error = PLAIN(base->context, "to_error");
  } else if (a->qp_state == IBV_QPS_INIT && base->state == IBV_QPS_RESET) {
    error = call(device, "to_init", " port=%d pkey=%d", a->port_num, a->pkey_index);
  } else if (a->qp_state == IBV_QPS_RTR && base->state == IBV_QPS_INIT) {
    error = call(device, "to_rtr", " port=%d dlid=%#x global=%d gid=%d mtu=%d sl=%d class=%d", ah->port_num, ah->dlid,
                 ah->is_global, ah->grh.sgid_index, 128 << a->path_mtu, ah->sl, ah->grh.traffic_class);
    qp->path = *a;
  } else if (a->qp_state == IBV_QPS_RTS && base->state == IBV_QPS_RTR) {
    error = call(device, "to_rts", " timeout=%d reads=%d", a->timeout, a->max_rd_atomic);
    qp->psn = a->sq_psn;
  }
  if (!error) base->state = a->qp_state;
  return error;
}

static int push(struct queue *queue, struct ibv_send_wr wr) {
  if (queue->tail - queue->head >= queue->limit) return ENOMEM;
  queue->entries[queue->tail++ % DEPTH] = (struct request){wr, wr.num_sge ? *wr.sg_list : (struct ibv_sge){}};
  return 0;
}

static int post_send(struct ibv_qp *base, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
  LOCKED;
  struct qp *qp = (void *)base;
  int error = call(base->context->device, "post_send", " opcode=%d length=%u fence=%d", wr->opcode,
                   wr->num_sge ? wr->sg_list->length : 0, wr->send_flags & IBV_SEND_FENCE) ?: push(&qp->sends, *wr);
  pump(qp);
  return error;
}

static int post_recv(struct ibv_qp *base, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  LOCKED;
  struct qp *qp = (void *)base;
  int error = call(base->context->device, "post_recv", " length=%u", wr->sg_list->length)
      ?: push(&qp->receives, (struct ibv_send_wr){.wr_id = wr->wr_id, .sg_list = wr->sg_list, .num_sge = 1});
  pump(peer_of(qp));
  return error;
}

/* Contexts */

struct ibv_context *ibv_open_device(struct ibv_device *device) {
  if (call(device, "open_device", "%s", "")) return NULL;
  struct context *context = calloc(1, sizeof *context);
  context->empty = knob(device, 0, "empty");
  context->verbs.sz = sizeof context->verbs;
  context->verbs.query_device_ex = query_device_ex;
  context->verbs.context = (struct ibv_context){
      .device = device,
      .ops = {.poll_cq = poll_cq, .req_notify_cq = req_notify_cq, .post_send = post_send, .post_recv = post_recv},
      .abi_compat = knob(device, 1, "extended") ? __VERBS_ABI_IS_EXTENDED : NULL};
  return &context->verbs.context;
}

int ibv_close_device(struct ibv_context *context) {
  PLAIN(context, "close_device");
  free((char *)context - offsetof(struct context, verbs.context));
  return 0;
}
