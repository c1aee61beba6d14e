/*
 * librdmacm, for queue pairs that the caller manages itself. An address belongs to the device whose
 * knob "host" is its last byte, 1 by default. Listeners are told apart by their ports alone.
 */

enum { IDS = 4096, PRIVATE_DATA = 256, NO_SUCH_SERVICE = 8, REJECTED_BY_APPLICATION = 28 };

struct cm_channel { struct rdma_event_channel base; int writer; };
struct cm_event { struct rdma_cm_event base; unsigned serial; char data[PRIVATE_DATA]; };
struct cm_id {
  struct rdma_cm_id base;
  struct ibv_context context;
  struct cm_id *peer;
  unsigned serial;
  uint32_t qp_num;
  bool listens, connected;
};

static struct cm_id *ids[IDS];

static int failing(int error) { return error ? (errno = error, -1) : 0; }
static bool on_iwarp(struct cm_id *id) { return id->context.device->transport_type == IBV_TRANSPORT_IWARP; }
static in_port_t *port_of(struct sockaddr *address) { return &((struct sockaddr_in *)address)->sin_port; }

/* InfiniBand pads private data to the room that its message has. */
static struct cm_event new_event(struct cm_id *id, enum rdma_cm_event_type type, const struct rdma_conn_param *terms, int room) {
  struct cm_event event = {{&id->base, .event = type}, id->serial};
  if (!terms) return event;
  memcpy(event.data, terms->private_data, terms->private_data_len);
  event.base.param.conn = (struct rdma_conn_param){
      .private_data_len = on_iwarp(id) ? terms->private_data_len : room,
      .initiator_depth = terms->responder_resources, .responder_resources = terms->initiator_depth};
  return event;
}

static int send_event(struct cm_event event) {
  int writer = ((struct cm_channel *)event.base.id->channel)->writer;
  return write(writer, &event, sizeof event) == sizeof event ? 0 : -1;
}

static int announce(struct cm_id *id, enum rdma_cm_event_type type, int status) {
  struct cm_event event = new_event(id, type, NULL, 0);
  event.base.status = status;
  return send_event(event);
}

struct rdma_event_channel *rdma_create_event_channel(void) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC)) return NULL;
  fcntl(ends[1], F_SETPIPE_SZ, 1 << 20);
  struct cm_channel *channel = malloc(sizeof *channel);
  *channel = (struct cm_channel){{ends[0]}, ends[1]};
  return &channel->base;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel) {
  close(channel->fd);
  close(((struct cm_channel *)channel)->writer);
  free(channel);
}

/* Destroying an identifier withdraws its events, and waits for the one that has been taken. */
static pthread_mutex_t unacknowledged = PTHREAD_MUTEX_INITIALIZER;

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **out) {
  struct cm_event *event = malloc(sizeof *event);
  pthread_mutex_lock(&unacknowledged);
  while (read(channel->fd, event, sizeof *event) == sizeof *event) {
    LOCKED;
    if (!ids[event->serial % IDS] || ids[event->serial % IDS]->serial != event->serial) continue;
    event->base.param.conn.private_data = event->data;
    *out = &event->base;
    return 0;
  }
  return rdma_ack_cm_event(&event->base), failing(EAGAIN);
}

int rdma_ack_cm_event(struct rdma_cm_event *event) { return free(event), pthread_mutex_unlock(&unacknowledged); }

const char *rdma_event_str(enum rdma_cm_event_type type) { return "a fake event"; }

static struct cm_id *new_id(struct rdma_event_channel *channel) {
  static unsigned next;
  while (ids[++next % IDS]) {}
  struct cm_id *id = ids[next % IDS] = calloc(1, sizeof *id);
  id->base.channel = channel;
  id->serial = next;
  return id;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **out, void *user, enum rdma_port_space space) {
  LOCKED;
  *out = &new_id(channel)->base;
  return 0;
}

static bool find_device(struct cm_id *id, struct sockaddr *address) {
  int host = address->sa_family == AF_INET ? ntohl(((struct sockaddr_in *)address)->sin_addr.s_addr) & 0xff : 0;
  for (struct ibv_device *device = devices; device->name[0] && !id->base.verbs; device++) {
    if (access(device->ibdev_path, F_OK) || knob(device, 1, "host") != host) continue;
    id->context.device = device;
    id->base.verbs = &id->context;
    PLAIN(&id->context, "create_id");
  }
  return id->base.verbs;
}

static struct cm_id *listener_at(in_port_t port) {
  for (int slot = 0; slot < IDS; slot++)
    if (ids[slot] && ids[slot]->listens && *port_of(&ids[slot]->base.route.addr.src_addr) == port) return ids[slot];
  return NULL;
}

static void set_address(struct sockaddr *to, struct sockaddr *from, bool any_port) {
  static unsigned next;
  memcpy(to, from, sizeof(struct sockaddr_in6));
  if (any_port) *port_of(to) = htons(32768 + next++ % 28000);
}

int rdma_bind_addr(struct rdma_cm_id *base, struct sockaddr *address) {
  LOCKED;
  if (listener_at(*port_of(address))) return failing(EADDRINUSE);
  find_device((void *)base, address);
  set_address(&base->route.addr.src_addr, address, !*port_of(address));
  return 0;
}

int rdma_listen(struct rdma_cm_id *base, int backlog) { LOCKED; return ((struct cm_id *)base)->listens = true, 0; }

int rdma_set_option(struct rdma_cm_id *base, int level, int name, void *value, size_t length) { return 0; }

int rdma_resolve_addr(struct rdma_cm_id *base, struct sockaddr *source, struct sockaddr *target, int millis) {
  LOCKED;
  struct cm_id *id = (void *)base;
  if (!find_device(id, target)) return announce(id, RDMA_CM_EVENT_ADDR_ERROR, -ENODEV);
  set_address(&base->route.addr.src_addr, target, true);
  set_address(&base->route.addr.dst_addr, target, false);
  return announce(id, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
}

int rdma_resolve_route(struct rdma_cm_id *base, int millis) { return announce((void *)base, RDMA_CM_EVENT_ROUTE_RESOLVED, 0); }

int rdma_connect(struct rdma_cm_id *base, struct rdma_conn_param *terms) {
  LOCKED;
  struct cm_id *id = (void *)base, *listener = listener_at(*port_of(&base->route.addr.dst_addr));
  if (!on_iwarp(id) && terms->private_data_len > 56) return failing(EINVAL);
  if (!listener) return announce(id, RDMA_CM_EVENT_REJECTED, on_iwarp(id) ? -ECONNREFUSED : NO_SUCH_SERVICE);
  struct cm_id *request = id->peer = new_id(listener->base.channel);
  id->qp_num = terms->qp_num;
  request->peer = id;
  find_device(request, &base->route.addr.dst_addr);
  set_address(&request->base.route.addr.src_addr, &base->route.addr.dst_addr, false);
  set_address(&request->base.route.addr.dst_addr, &base->route.addr.src_addr, false);
  struct cm_event event = new_event(request, RDMA_CM_EVENT_CONNECT_REQUEST, terms, 56);
  event.base.listen_id = &listener->base;
  return send_event(event);
}

/* As in the kernel, the delay for a missing receive is 655 ms, and such a send is not retried. */
int rdma_init_qp_attr(struct rdma_cm_id *base, struct ibv_qp_attr *attr, int *mask) {
  LOCKED;
  struct cm_id *id = (void *)base;
  if (!id->peer) return failing(EINVAL);
  *attr = (struct ibv_qp_attr){
      .qp_state = attr->qp_state, .port_num = 1, .ah_attr.port_num = 1, .path_mtu = IBV_MTU_2048, .dest_qp_num = id->peer->qp_num,
      .qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC};
  while (!(pkey_at(id->context.device, 1, attr->pkey_index) & 0x8000)) attr->pkey_index++;
  *mask = IBV_QP_STATE;
  return 0;
}

static void join_iwarp(struct cm_id *id, bool listened) {
  struct qp *qp = find_pair(id->qp_num);
  qp->base.state = IBV_QPS_RTS;
  qp->path.dest_qp_num = id->peer->qp_num;
  qp->pkey = 0xffff;
  qp->reads = 1;
  qp->must_listen = listened;
}

int rdma_accept(struct rdma_cm_id *base, struct rdma_conn_param *terms) {
  LOCKED;
  struct cm_id *id = (void *)base;
  if (!id->peer) return failing(ECONNRESET);
  if (!on_iwarp(id) && terms->private_data_len > 196) return failing(EINVAL);
  id->qp_num = terms->qp_num;
  if (!on_iwarp(id)) return send_event(new_event(id->peer, RDMA_CM_EVENT_CONNECT_RESPONSE, terms, 196));
  join_iwarp(id, true);
  join_iwarp(id->peer, false);
  id->connected = id->peer->connected = true;
  return send_event(new_event(id->peer, RDMA_CM_EVENT_ESTABLISHED, terms, 0)) ?: announce(id, RDMA_CM_EVENT_ESTABLISHED, 0);
}

int rdma_establish(struct rdma_cm_id *base) {
  LOCKED;
  struct cm_id *id = (void *)base;
  if (!id->peer) return failing(EINVAL);
  id->connected = id->peer->connected = true;
  return announce(id->peer, RDMA_CM_EVENT_ESTABLISHED, 0);
}

static int part(struct cm_id *id, struct cm_event event) { return id->peer->peer = NULL, id->peer = NULL, send_event(event); }

int rdma_reject(struct rdma_cm_id *base, const void *data, uint8_t length) {
  LOCKED;
  struct cm_id *id = (void *)base;
  if (!id->peer || id->connected || (!on_iwarp(id) && length > 148)) return failing(EINVAL);
  struct cm_event event = new_event(id->peer, RDMA_CM_EVENT_REJECTED, &(struct rdma_conn_param){data, length}, 148);
  event.base.status = on_iwarp(id) ? -ECONNREFUSED : REJECTED_BY_APPLICATION;
  return part(id, event);
}

int rdma_disconnect(struct rdma_cm_id *base) {
  LOCKED;
  struct cm_id *id = (void *)base;
  if (!id->peer || !id->connected) return failing(EINVAL);
  if (on_iwarp(id)) to_error(find_pair(id->qp_num)), to_error(find_pair(id->peer->qp_num));
  return part(id, new_event(id->peer, RDMA_CM_EVENT_DISCONNECTED, NULL, 0));
}

int rdma_destroy_id(struct rdma_cm_id *base) {
  rdma_disconnect(base);
  rdma_reject(base, "", 0);
  pthread_mutex_lock(&unacknowledged);
  LOCKED;
  pthread_mutex_unlock(&unacknowledged);
  if (base->verbs) PLAIN(base->verbs, "destroy_id");
  ids[((struct cm_id *)base)->serial % IDS] = NULL;
  free(base);
  return 0;
}
