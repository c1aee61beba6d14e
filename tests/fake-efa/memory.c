/* Protection domains, registrations and address handles. */
#include "adapter.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#undef ibv_reg_mr

/* The firmware gives the two keys separately, so here they differ. */
enum { REMOTE_KEY_BITS = 0x500000 };

struct domain {
  struct ibv_pd pd;
  int users; /* its registrations and address handles */
};

struct registration {
  struct ibv_mr mr;
  long pinned;
  void *mapping; /* of a dma-buf */
  size_t mapping_length;
};

long pinned_bytes;

/* The last key to be closed is the next to be given. */
static uint32_t closed_keys[MAX_REGIONS], closed_count, last_key;

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
  struct domain *domain = calloc(1, sizeof *domain);
  lock();
  domain->pd = (struct ibv_pd){.context = context, .handle = ++self->serials};
  unlock();
  return &domain->pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd) {
  lock();
  bool busy = ((struct domain *)pd)->users;
  for (int i = 0; i < MAX_PAIRS; i++) busy |= self->pairs[i].used && self->pairs[i].domain == pd->handle;
  unlock();
  if (busy) return EBUSY;
  free(pd);
  return destroyed();
}

uint32_t local_key_of(uint32_t remote_key) { return remote_key ^ REMOTE_KEY_BITS; }

/* Returns where a buffer is in the process of its adapter, or 0 if its key does not allow this. */
uintptr_t translate(struct adapter *adapter, uint32_t domain, struct ibv_sge buffer, uint32_t access) {
  if (buffer.lkey >= MAX_REGIONS) return 0;
  struct region *region = &adapter->regions[buffer.lkey];
  uint64_t offset = buffer.addr - region->iova;
  bool allowed = region->used && region->domain == domain && (region->access & access) == access;
  bool inside = offset <= region->length && buffer.length <= region->length - offset;
  return allowed && inside ? region->memory + offset : 0;
}

static long memlock_limit(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct caps[2];
  struct rlimit limit;
  getrlimit(RLIMIT_MEMLOCK, &limit);
  bool exempt = !syscall(SYS_capget, &header, caps) && caps[0].effective & 1 << CAP_IPC_LOCK;
  return exempt || limit.rlim_cur == RLIM_INFINITY ? INT64_MAX : (long)limit.rlim_cur;
}

/* Returns what the kernel would say to these rights and addresses: 0, or an error. */
static int check_request(uintptr_t start, size_t length, uint64_t iova, uint32_t access) {
  uint32_t supported = IBV_ACCESS_LOCAL_WRITE;
  if (self->caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ) supported |= IBV_ACCESS_REMOTE_READ;
  if (self->caps & CAPS_RDMA_WRITE) supported |= IBV_ACCESS_REMOTE_WRITE;
  bool writes_remotely = access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
  if (!length || (start ^ iova) % getpagesize()) return EINVAL;
  if (writes_remotely && !(access & IBV_ACCESS_LOCAL_WRITE)) return EINVAL;
  return access & ~IBV_ACCESS_OPTIONAL_RANGE & ~supported ? EOPNOTSUPP : 0;
}

static struct registration *add_region(struct ibv_pd *pd, struct region region, long pinned) {
  long limit = memlock_limit();
  lock();
  uint32_t key = 0;
  if (pinned <= limit - pinned_bytes) {
    key = closed_count ? closed_keys[--closed_count] : last_key + 1 < MAX_REGIONS ? ++last_key : 0;
  }
  if (key) {
    region.used = true;
    region.domain = pd->handle;
    self->regions[key] = region;
    pinned_bytes += pinned;
    ((struct domain *)pd)->users++;
  }
  unlock();
  if (!key) return refuse(ENOMEM);
  struct registration *registration = malloc(sizeof *registration);
  *registration = (struct registration){
      .mr = {.context = pd->context, .pd = pd, .length = region.length, .lkey = key, .rkey = key ^ REMOTE_KEY_BITS},
      .pinned = pinned};
  return registration;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *start, size_t length, uint64_t iova, unsigned access) {
  int error = check_request((uintptr_t)start, length, iova, access);
  if (error) return refuse(error);
  uintptr_t page = getpagesize(), first = (uintptr_t)start & -page;
  long pinned = (((uintptr_t)start + length + page - 1) & -page) - first;
  if (pinned > memlock_limit()) return refuse(ENOMEM);
  /* This faults the pages in, and fails where pinning them would. */
  if (madvise((void *)first, pinned, access & IBV_ACCESS_LOCAL_WRITE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ)) {
    return refuse(EFAULT);
  }
  struct registration *registration =
      add_region(pd, (struct region){.access = access, .iova = iova, .length = length, .memory = (uintptr_t)start}, pinned);
  if (!registration) return NULL;
  registration->mr.addr = start;
  return &registration->mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *start, size_t length, int access) {
  return ibv_reg_mr_iova2(pd, start, length, (uintptr_t)start, access);
}

/* Any file that can be mapped stands for a dma-buf. The caller never learns of the mapping. */
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access) {
  struct stat file;
  int error = fstat(fd, &file) ? EBADF : check_request(offset, length, iova, access);
  if (error) return refuse(error);
  if (offset + length > (uint64_t)file.st_size) return refuse(EINVAL);
  char *mapping = mmap(NULL, offset + length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (mapping == MAP_FAILED) return refuse(EINVAL);
  struct registration *registration =
      add_region(pd, (struct region){.access = access, .iova = iova, .length = length, .memory = (uintptr_t)mapping + offset}, 0);
  if (!registration) {
    munmap(mapping, offset + length);
    return refuse(ENOMEM);
  }
  registration->mr.addr = (void *)offset;
  registration->mapping = mapping;
  registration->mapping_length = offset + length;
  return &registration->mr;
}

int ibv_dereg_mr(struct ibv_mr *mr) {
  struct registration *registration = (struct registration *)mr;
  lock();
  self->regions[mr->lkey].used = false;
  closed_keys[closed_count++] = mr->lkey;
  pinned_bytes -= registration->pinned;
  ((struct domain *)mr->pd)->users--;
  unlock();
  if (registration->mapping) munmap(registration->mapping, registration->mapping_length);
  free(registration);
  return destroyed();
}

/* libfabric 2 asks which bus leads to a region. No field of the answer is valid here. */
int efadv_query_mr(struct ibv_mr *mr, void *attr, uint32_t size) {
  memset(attr, 0, size);
  return 0;
}

uint32_t find_handle(struct adapter *adapter, uint32_t domain, struct address peer) {
  for (uint32_t i = 0; i < adapter->handles_used; i++) {
    struct handle *handle = &adapter->handles[i];
    if (handle->users && handle->domain == domain && !memcmp(&handle->peer, &peer, sizeof peer)) return i;
  }
  return NO_HANDLE;
}

static uint32_t free_handle(void) {
  for (uint32_t i = 0; i < self->handles_used; i++) {
    if (!self->handles[i].users) return i;
  }
  return self->handles_used < MAX_HANDLES ? self->handles_used++ : NO_HANDLE;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr) {
  struct address peer;
  memcpy(&peer, &attr->grh.dgid, sizeof peer);
  if (attr->port_num != 1 || !attr->is_global || peer.prefix != self->address.prefix) return refuse(EINVAL);
  lock();
  uint32_t number = find_handle(self, pd->handle, peer);
  if (number == NO_HANDLE) number = free_handle();
  if (number != NO_HANDLE) {
    self->handles[number] = (struct handle){self->handles[number].users + 1, pd->handle, peer};
    ((struct domain *)pd)->users++;
  }
  unlock();
  if (number == NO_HANDLE) return refuse(ENOMEM);
  struct ibv_ah *ah = malloc(sizeof *ah);
  *ah = (struct ibv_ah){.context = pd->context, .pd = pd, .handle = number};
  return ah;
}

int efadv_query_ah(struct ibv_ah *ah, struct efadv_ah_attr *attr, uint32_t size) {
  memset(attr, 0, size);
  attr->ahn = ah->handle;
  return 0;
}

int ibv_destroy_ah(struct ibv_ah *ah) {
  lock();
  if (--self->handles[ah->handle].users == 0) flush_requests(ah->handle);
  ((struct domain *)ah->pd)->users--;
  unlock();
  free(ah);
  return destroyed();
}
