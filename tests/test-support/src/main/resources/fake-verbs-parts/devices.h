/* Devices, their ports, and their asynchronous events. */

enum { DEVICES = 64, REGIONS = 16384, PAIRS = 4096, BUFFERS = 30, MAX_INLINE = 828 };

/* The errors of a completion queue or a shared receive queue are about the newest one. */
struct context { bool empty; char events[320]; struct ibv_cq *newest_cq; struct ibv_srq *newest_srq; struct verbs_context verbs; };

/* What travels in a context's FIFO. The subject is the number of a port or of a queue pair. */
struct event { int32_t type, subject; };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ibv_device devices[DEVICES];

static void unlock(int *unused) { pthread_mutex_unlock(&lock); }
#define LOCKED __attribute__((cleanup(unlock))) int held = pthread_mutex_lock(&lock)

static struct context *context_of(struct ibv_context *context) {
  return (struct context *)((char *)context - offsetof(struct context, verbs.context));
}

/* Fork tracking, without the counts. It cannot start once a range has gone by untracked. */
static bool tracks_forks, too_late;

int ibv_fork_init(void) { return tracks_forks || !too_late ? (tracks_forks = true, 0) : EINVAL; }

static int advise(void *address, size_t length, int advice) {
  too_late = true;
  return tracks_forks ? madvise(address, length, advice) : 0;
}

int ibv_dontfork_range(void *address, size_t length) { return advise(address, length, MADV_DONTFORK); }
int ibv_dofork_range(void *address, size_t length) { return advise(address, length, MADV_DOFORK); }

struct ibv_device **ibv_get_device_list(int *count) {
  LOCKED;
  /* As in new versions of the library, 0 means off. */
  if (strcmp(getenv("RDMAV_FORK_SAFE") ?: "0", "0")) ibv_fork_init();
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
    if (!device->name[0]) {
      snprintf(device->name, sizeof device->name, "%.63s", entry->d_name);
      snprintf(device->dev_name, sizeof device->dev_name, "uverbs0");
      snprintf(device->ibdev_path, sizeof device->ibdev_path, "%s/%.63s", folder, entry->d_name);
    }
    device->transport_type = knob(device, IBV_TRANSPORT_IB, "transport");
    if (knob(device, 1, "provider")) list[found++] = device;
  }
  closedir(entries);
  if (count) *count = found;
  return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }

static struct ibv_device_attr limits(struct ibv_device *device) {
  int buffers = knob(device, BUFFERS, "max_sge"), shared = knob(device, 4096, "max_srq_wr");
  return (struct ibv_device_attr){
      .vendor_id = knob(device, 0, "vendor_id"), .max_mr_size = knob(device, -1, "max_mr_size"),
      .page_size_cap = 0xfffff000, .max_mr = knob(device, REGIONS, "max_mr"),
      .max_qp_wr = knob(device, 1024, "max_qp_wr"), .max_cqe = knob(device, 8192, "max_cqe"), .max_sge = buffers,
      .max_sge_rd = knob(device, buffers, "max_sge_rd"), .max_srq = shared ? 64 : 0, .max_srq_wr = shared,
      .max_srq_sge = buffers, .max_qp_rd_atom = knob(device, 16, "max_qp_rd_atom"), .max_qp_init_rd_atom = 16,
      .atomic_cap = knob(device, IBV_ATOMIC_HCA, "atomic_cap"), .phys_port_cnt = knob(device, 1, "ports")};
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr) {
  *attr = limits(context->device);
  return PLAIN(context, "query_device");
}

static unsigned paged_operations(struct ibv_device *device) { return knob(device, 0x3f, "odp_operations"); }

static int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                           struct ibv_device_attr_ex *attr, size_t size) {
  memset(attr, 0, size);
  attr->odp_caps.general_caps = knob(context->device, 0, "odp");
  attr->odp_caps.per_transport_caps.rc_odp_caps = paged_operations(context->device);
  return ibv_query_device(context, &attr->orig_attr);
}

static int port_state(struct ibv_device *device, int port) { return knob(device, IBV_PORT_ACTIVE, "port%d.state", port); }

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *out) {
  struct ibv_device *device = context->device;
  struct ibv_port_attr *attr = (void *)out;
  attr->state = port_state(device, port);
  attr->link_layer = knob(device, IBV_LINK_LAYER_INFINIBAND, "port%d.link_layer", port);
  attr->lid = knob(device, attr->link_layer == IBV_LINK_LAYER_ETHERNET ? 0 : 0x9000 + port, "port%d.lid", port);
  attr->flags = knob(device, 0, "port%d.flags", port);
  attr->active_mtu = knob(device, IBV_MTU_4096, "port%d.mtu", port);
  attr->max_msg_sz = knob(device, 1 << 30, "max_msg_sz");
  attr->gid_tbl_len = 8;
  attr->pkey_tbl_len = 4;
  return knob(device, 0, "fail.query_port");
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid) {
  struct ibv_device *device = context->device;
  bool ib = knob(device, IBV_LINK_LAYER_INFINIBAND, "port%d.link_layer", port) == IBV_LINK_LAYER_INFINIBAND;
  gid->global.subnet_prefix = htobe64(knob(device, ib ? 0xfe80ULL << 48 : 0, "port%d.gid%d.high", port, index));
  gid->global.interface_id = htobe64(knob(device, ib && !index ? port : 0, "port%d.gid%d.low", port, index));
  return 0;
}

static uint16_t pkey_at(struct ibv_device *device, int port, int index) {
  return knob(device, index ? 0 : 0xffff, "port%d.pkey%d", port, index);
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey) {
  *pkey = htobe16(pkey_at(context->device, port, index));
  return 0;
}

/* Each context has a FIFO named fake/events.*, to which a test can write too. */
static int open_events(struct ibv_device *device, struct context *context) {
  snprintf(context->events, sizeof context->events, "%s/fake/events.%d.%p", device->ibdev_path, getpid(), (void *)context);
  return mkfifo(context->events, 0600) ? -1 : open(context->events, O_RDWR | O_CLOEXEC);
}

static void raise_event(struct ibv_context *context, enum ibv_event_type type, int subject) {
  struct event event = {type, subject};
  if (context->async_fd >= 0 && write(context->async_fd, &event, sizeof event) != sizeof event) abort();
}
