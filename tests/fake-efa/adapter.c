/* The device: listing, opening and querying it, and finding the adapters of other processes. */
#include "adapter.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

#undef ibv_query_port
#undef ibv_get_device_list

struct adapter *self;
struct settings settings;
static struct ibv_device device = {.name = "rdmap0s6", .dev_name = "uverbs0", .transport_type = IBV_TRANSPORT_UNSPECIFIED};

void *refuse(int error) {
  errno = error;
  return NULL;
}

/* What a call that destroys something returns. After a removal the kernel has done it already. */
int destroyed(void) { return self->removed ? EIO : 0; }

static bool locked(struct adapter *adapter, int result) {
  if (result == EOWNERDEAD) pthread_mutex_consistent(&adapter->lock);
  return result == 0 || result == EOWNERDEAD;
}

void lock(void) { locked(self, pthread_mutex_lock(&self->lock)); }

void unlock(void) { pthread_mutex_unlock(&self->lock); }

bool try_lock(struct adapter *adapter) { return locked(adapter, pthread_mutex_trylock(&adapter->lock)); }

static struct adapter *map(int fd) {
  void *memory = mmap(NULL, sizeof(struct adapter), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

/* Maps another process's adapter, if the address is that of one. */
static struct adapter *map_peer(struct address address) {
  char path[64], name[64] = "", expected[64];
  snprintf(path, sizeof path, "/proc/%u/fd/%u", address.pid, address.fd);
  snprintf(expected, sizeof expected, "/memfd:fake-efa-%08x (deleted)", address.nonce);
  if (readlink(path, name, sizeof name - 1) < 0 || strcmp(name, expected)) return NULL;
  int fd = open(path, O_RDWR | O_CLOEXEC);
  if (fd < 0) return NULL;
  struct adapter *adapter = map(fd);
  close(fd);
  return adapter;
}

static struct adapter *peers[MAX_HANDLES];
static int known;

struct adapter *adapter_at(struct address address) {
  if (!memcmp(&address, &self->address, sizeof address)) return self;
  for (int i = 0; i < known; i++) {
    if (!memcmp(&address, &peers[i]->address, sizeof address)) return peers[i];
  }
  struct adapter *found = known < MAX_HANDLES ? map_peer(address) : NULL;
  if (found) peers[known++] = found;
  return found;
}

static long number(const char *name, long otherwise) {
  const char *text = getenv(name);
  return text ? atol(text) : otherwise;
}

static uint32_t generation_caps(void) {
  const char *name = getenv("FAKE_EFA_GENERATION") ?: "write";
  uint32_t reads = EFADV_DEVICE_ATTR_CAPS_RDMA_READ | EFADV_DEVICE_ATTR_CAPS_RNR_RETRY;
  if (!strcmp(name, "send")) return 0;
  if (!strcmp(name, "read")) return reads;
  return reads | CAPS_RDMA_WRITE | EFADV_DEVICE_ATTR_CAPS_CQ_WITH_SGID;
}

static void power_up(void) {
  settings = (struct settings){.delay_ns = number("FAKE_EFA_DELAY_US", 40) * 1000,
                               .timeout_ns = number("FAKE_EFA_TIMEOUT_MS", 5000) * 1000000,
                               .events = number("FAKE_EFA_EVENTS", 1)};
  snprintf(device.ibdev_path, sizeof device.ibdev_path, "%s/class/infiniband/%s", getenv("SYSFS_PATH"), device.name);

  struct address address = {.prefix = htobe32(0xfe800000), .pid = getpid()};
  char name[32];
  if (getrandom(&address.nonce, sizeof address.nonce, 0) < 0) abort();
  snprintf(name, sizeof name, "fake-efa-%08x", address.nonce);
  address.fd = memfd_create(name, MFD_CLOEXEC);
  if (ftruncate(address.fd, sizeof *self) || !(self = map(address.fd))) {
    perror("fake-efa: cannot make the adapter's memory");
    abort();
  }
  pthread_mutexattr_t shared;
  pthread_mutexattr_init(&shared);
  pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&self->lock, &shared);
  self->address = address;
  self->mapped_at = (uintptr_t)self;
  self->caps = generation_caps();
  /* Under Yama, this user's other processes may otherwise not copy to and from this one. */
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

struct ibv_device **ibv_get_device_list(int *count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, power_up);
  struct ibv_device **list = calloc(2, sizeof *list);
  list[0] = &device;
  if (count) *count = 1;
  return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }

const char *ibv_get_device_name(struct ibv_device *listed) { return listed->name; }

/* The context that was opened last, which is the one that a test can remove the device under. */
static struct ibv_context *latest;

struct ibv_context *ibv_open_device(struct ibv_device *listed) {
  int events = eventfd(0, EFD_CLOEXEC);
  if (events < 0) return NULL;
  self->removed = false;
  struct ibv_context *context = latest = malloc(sizeof *context);
  *context = (struct ibv_context){
      .device = listed,
      .cmd_fd = -1,
      .async_fd = events,
      .num_comp_vectors = 1,
      .ops = {.poll_cq = poll_cq, .req_notify_cq = req_notify_cq, .post_send = post_send, .post_recv = post_recv}};
  return context;
}

int ibv_close_device(struct ibv_context *context) {
  close(context->async_fd);
  free(context);
  return 0;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event) {
  eventfd_t count;
  *event = (struct ibv_async_event){.event_type = IBV_EVENT_DEVICE_FATAL};
  return eventfd_read(context->async_fd, &count);
}

void ibv_ack_async_event(struct ibv_async_event *event) {}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr) {
  *attr = (struct ibv_device_attr){.vendor_id = 0x1d0f,
                                   .vendor_part_id = self->caps & CAPS_RDMA_WRITE ? 0xefa1 : 0xefa0,
                                   .max_mr_size = 1L << 36,
                                   .page_size_cap = 0xfffff000,
                                   .max_qp = MAX_PAIRS,
                                   .max_qp_wr = MAX_SENDS,
                                   .max_sge = MAX_SEND_BUFFERS,
                                   .max_sge_rd = self->caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ ? 1 : 0,
                                   .max_cq = MAX_QUEUES,
                                   .max_cqe = MAX_COMPLETIONS,
                                   .max_mr = MAX_REGIONS - 1,
                                   .max_pd = 256,
                                   .max_ah = MAX_HANDLES,
                                   .max_pkeys = 1,
                                   .phys_port_cnt = 1};
  return 0;
}

int efadv_query_device(struct ibv_context *context, struct efadv_device_attr *attr, uint32_t size) {
  memset(attr, 0, size);
  attr->max_sq_wr = MAX_SENDS;
  attr->max_rq_wr = MAX_RECEIVES;
  attr->max_sq_sge = MAX_SEND_BUFFERS;
  attr->max_rq_sge = MAX_RECEIVE_BUFFERS;
  attr->inline_buf_size = MAX_INLINE;
  attr->device_caps = self->caps;
  attr->max_rdma_size = self->caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ ? MAX_RDMA : 0;
  return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *older) {
  if (port != 1) return EINVAL;
  struct ibv_port_attr *attr = (struct ibv_port_attr *)older;
  attr->state = IBV_PORT_ACTIVE;
  attr->phys_state = 5;
  attr->max_mtu = attr->active_mtu = IBV_MTU_4096;
  attr->max_msg_sz = MAX_DATAGRAM;
  attr->gid_tbl_len = attr->pkey_tbl_len = 1;
  attr->active_speed = 32;
  attr->active_width = 2;
  attr->link_layer = IBV_LINK_LAYER_UNSPECIFIED;
  return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid) {
  if (port != 1 || index != 0) return -1;
  memcpy(gid, &self->address, sizeof *gid);
  return 0;
}

int ibv_fork_init(void) { return 0; }

enum ibv_fork_status ibv_is_fork_initialized(void) { return IBV_FORK_UNNEEDED; }

/* The rest is for tests, through FakeEfa.java. */

/* While the cable is out, nothing that this adapter sends or is sent gets an answer. */
void fake_efa_unplug(long unplugged) { self->unplugged = unplugged; }

/* Removes the device, until it is opened again. */
void fake_efa_remove(void) {
  self->removed = true;
  eventfd_write(latest->async_fd, 1);
}

/* Returns how many sends (0), writes (1) or reads (2) of this process have succeeded. */
long fake_efa_carried(long opcode) { return self->carried[opcode]; }

/* Returns how many completions were lost to a full queue. */
long fake_efa_overflows(void) { return self->overflows; }

/* Returns how often a completion queue has signalled. */
long fake_efa_signals(void) { return self->signals; }

/* Returns the bytes that a real adapter would have pinned. */
long fake_efa_pinned(void) { return pinned_bytes; }

/* A process that is stopped while it holds its adapter's lock would stop the adapter too. */
void fake_efa_lock_peer(long pid) {
  for (int i = 0; i < known; i++) {
    if (peers[i]->address.pid == pid) locked(peers[i], pthread_mutex_lock(&peers[i]->lock));
  }
}

void fake_efa_unlock_peer(long pid) {
  for (int i = 0; i < known; i++) {
    if (peers[i]->address.pid == pid) pthread_mutex_unlock(&peers[i]->lock);
  }
}
