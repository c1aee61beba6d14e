/* Protection domains and memory regions. */

/* `memory` is where the device finds the bytes. It is a mapping of our own if `mapped` is not 0. */
struct mr { struct ibv_mr base; uint64_t iova; unsigned access; char *memory; void *mapping; size_t mapped; int windows; bool dmabuf; };

static struct mr *mrs[REGIONS];
static uint32_t cached_keys[REGIONS];
static int cached, windows_allocated;

static char *translate_window(struct ibv_pd *pd, struct ibv_sge range, unsigned access);

/* Regions and windows take their keys from one table. */
static bool out_of_keys(struct ibv_device *device) {
  long long regions = 0;
  for (int slot = 0; slot < REGIONS; slot++) regions += mrs[slot] != NULL;
  return regions == REGIONS || regions + windows_allocated >= knob(device, INT32_MAX, "max_mr");
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
  if (PLAIN(context, "alloc_pd")) return NULL;
  struct ibv_pd *pd = calloc(1, sizeof *pd);
  pd->context = context;
  return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd) { return PLAIN(pd->context, "dealloc_pd") ?: (free(pd), 0); }

/* Returns why the kernel would refuse these arguments, or 0. `start` is an address or an offset. */
static int refusal(struct ibv_device *device, uint64_t start, size_t length, uint64_t iova, unsigned access) {
  bool peer_writes = access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
  if (!length || (start ^ iova) % getpagesize() || (peer_writes && !(access & IBV_ACCESS_LOCAL_WRITE))) return EINVAL;
  if (access & knob(device, 0, "refused_access")) return EOPNOTSUPP;
  return out_of_keys(device) ? ENOMEM : 0;
}

/* Faults the pages in, and fails where a pin would. It cannot hold them as a pin does. */
static bool can_pin(void *address, size_t length, unsigned access) {
  enum { POPULATE_READ = 22, POPULATE_WRITE = 23 };
  uintptr_t offset = (uintptr_t)address % getpagesize();
  int advice = access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND) ? POPULATE_WRITE : POPULATE_READ;
  bool kernel_knows = !madvise(NULL, 0, advice);
  return access & IBV_ACCESS_ON_DEMAND || !kernel_knows || !madvise((char *)address - offset, length + offset, advice);
}

static struct mr *add_region(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned access) {
  static uint32_t generation;
  uint32_t key = cached && knob(pd->context->device, 0, "mkey_cache") ? cached_keys[--cached] : 0;
  if (!key || mrs[key % REGIONS]) {
    unsigned slot = 0;
    while (mrs[slot]) slot++;
    /* The top bit is set, to catch sign extension. */
    key = 1u << 31 | (++generation * REGIONS + slot);
  }
  struct mr *mr = mrs[key % REGIONS] = malloc(sizeof *mr);
  *mr = (struct mr){{pd->context, pd, address, length, key % REGIONS, key, key}, iova, access, address};
  return mr;
}

/* Returns where the device finds a GPU's bytes that are registered already, or NULL. */
static char *on_gpu_at(char *address, size_t length) {
  for (int slot = 0; slot < REGIONS; slot++) {
    char *start = mrs[slot] && mrs[slot]->mapped ? mrs[slot]->base.addr : NULL;
    if (start && start <= address && address + length <= start + mrs[slot]->base.length)
      return mrs[slot]->memory + (address - start);
  }
  return NULL;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned access) {
  static struct ibv_mr nothing = {.lkey = 1, .rkey = 1};
  if (context_of(pd->context)->empty) return &nothing;
  LOCKED;
  struct ibv_device *device = pd->context->device;
  /* As with a GPU's peer-memory module: the device reaches bytes that the CPU does not. */
  bool on_gpu = knob(device, 0, "gpu_memory");
  if ((errno = refusal(device, (uintptr_t)address, length, iova, access))) return NULL;
  char *known = on_gpu_at(address, length);
  if (!on_gpu && !known && knob(device, 0, "checks_memory") && !can_pin(address, length, access)) return errno = EFAULT, NULL;
  if (call(device, "reg_mr", " address=%#lx length=%zu iova=%#lx access=%#x", (uintptr_t)address, length, iova, access))
    return NULL;
  /* As siw and vmw_pvrdma do. */
  if (knob(device, 0, "ignores_iova")) iova = (uintptr_t)address;
  struct mr *mr = add_region(pd, address, length, iova, access);
  if (known) mr->memory = known;
  else if (on_gpu)
    mr->memory = mr->mapping = mmap(NULL, mr->mapped = length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return &mr->base;
}

#ifndef WITHOUT_DMABUF
/* Any descriptor that can be mapped passes for a dma-buf. */
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access) {
  LOCKED;
  struct ibv_device *device = pd->context->device;
  struct stat file;
  if (!knob(device, 0, "dmabuf")) return errno = EOPNOTSUPP, NULL;
  if ((errno = refusal(device, offset, length, iova, access)) || fstat(fd, &file)) return NULL;
  if (offset + length > (uint64_t)file.st_size || access & IBV_ACCESS_ON_DEMAND) return errno = EINVAL, NULL;
  char *mapping = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (mapping == MAP_FAILED) return errno = EINVAL, NULL;
  int error = call(device, "reg_dmabuf_mr", " offset=%lu length=%zu iova=%lu fd=%d access=%#x", offset, length, iova, fd, access);
  if (error) return munmap(mapping, file.st_size), errno = error, NULL;
  struct mr *mr = add_region(pd, (void *)offset, length, iova, access);
  mr->memory = mapping + offset;
  mr->mapping = mapping;
  mr->dmabuf = true;
  mr->mapped = file.st_size;
  return &mr->base;
}
#endif

int ibv_dereg_mr(struct ibv_mr *base) {
  if (!base->context) return 0;
  struct ibv_device *device = base->context->device;
  int slow = knob(device, 0, "dereg_us");
  if (slow) usleep(slow);
  LOCKED;
  struct mr *mr = (void *)base;
  int error = mr->windows ? EINVAL : PLAIN(base->context, "dereg_mr");
  if (error) return error;
  if (cached < REGIONS && knob(device, 0, "mkey_cache")) cached_keys[cached++] = base->lkey;
  if (mr->mapped) munmap(mr->mapping, mr->mapped);
  mrs[base->handle] = NULL;
  free(mr);
  return 0;
}

/* Returns where a key's bytes are, or NULL if it refuses. `operation` is an IBV_ODP_SUPPORT_* bit. */
static char *translate(struct ibv_pd *pd, struct ibv_sge range, unsigned access, unsigned operation) {
  if (!(range.lkey >> 31)) return translate_window(pd, range, access);
  struct mr *mr = mrs[range.lkey % REGIONS];
  if (!mr || mr->base.lkey != range.lkey || mr->base.pd != pd || (mr->access & access) != access) return NULL;
  if (mr->access & IBV_ACCESS_ON_DEMAND && !(paged_operations(pd->context->device) & operation)) return NULL;
  uint64_t offset = range.addr - mr->iova;
  return offset <= mr->base.length && range.length <= mr->base.length - offset ? mr->memory + offset : NULL;
}
