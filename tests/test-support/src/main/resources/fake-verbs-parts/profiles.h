/* Knobs, and the values by which they make the fake as unkind as each family's provider and driver. */

struct preset { const char *family, *knob; long long value; };

static const struct preset presets[] = {
    /* A message of up to 32 bytes rides in its completion, and the poll copies it out by CPU. */
    {"mlx5", "scatter", 1},
    /* A deregistered key goes, whole, to the next registration. */
    {"mlx5", "mkey_cache", 1},
    /* Destroying a queue pair drops its completions, those of shared receives too. */
    {"mlx5", "cleans_cq", 1},
    {"mlx5", "flushes", 1},
    {"mlx5", "checks_memory", 1},
    {"mlx5", "max_inline", 828},
    {"mlx5", "max_qp_wr", 8192},
    /* A request takes 192 bytes and 16 for each buffer, in blocks of 64. */
    {"mlx5", "send_blocks", 32768},
    {"mlx5", "dmabuf", 1},
    {"mlx5", "windows", 1},
    {"mlx5", "odp", 1},
    /* As on ConnectX-4, whose paging covers neither atomics nor shared receives. */
    {"mlx5", "odp_operations", IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ},
    /* OpenSM's table, given a partition file: the default partition first, as a limited member. */
    {"mlx5", "port1.pkey0", 0x7fff},
    {"mlx5", "port1.pkey1", 0x8001},

    /* It reports a largest message of 2 GiB, but the top bit of a buffer's length marks inline data. */
    {"mthca", "max_msg_sz", 1LL << 31},
    {"mthca", "length_has_31_bits", 1},
    /* Its provider returns -1 for any bad request, and sets no errno for a size that it refuses. */
    {"mthca", "no_error_numbers", 1},
    /* UCX has seen the adapter fail a write of no bytes. */
    {"mthca", "fails_empty_writes", 1},
    {"mthca", "max_cqe", 131071},
    {"mthca", "cleans_cq", 1},
    {"mthca", "flushes", 1},
    {"mthca", "checks_memory", 1},
    {"mthca", "max_inline", 476},
    {"mthca", "max_qp_rd_atom", 4},
    {"mthca", "port1.mtu", IBV_MTU_2048},
    {"mthca", "refused_access", IBV_ACCESS_ON_DEMAND},

    /* Reads, plain writes and receives take a first buffer from any list that is not null. */
    {"irdma", "ignores_count", 1},
    /* A failure is reported for the oldest request that no completion has covered. */
    {"irdma", "blames_oldest", 1},
    {"irdma", "cleans_cq", 1},
    {"irdma", "flushes", 1},
    {"irdma", "checks_memory", 1},
    {"irdma", "atomic_cap", IBV_ATOMIC_NONE},

    {"bnxt_re", "blames_oldest", 1},
    /* Before rdma-core 50, a request with no buffers has the length of the one before it in its chain. */
    {"bnxt_re", "keeps_length", 1},
    {"bnxt_re", "cleans_cq", 1},
    {"bnxt_re", "flushes", 1},
    {"bnxt_re", "checks_memory", 1},

    /* wire.h has what iWARP does otherwise. */
    {"cxgb4", "transport", IBV_TRANSPORT_IWARP},
    {"cxgb4", "port1.link_layer", IBV_LINK_LAYER_ETHERNET},
    {"cxgb4", "atomic_cap", IBV_ATOMIC_NONE},
    {"cxgb4", "max_sge_rd", 1},
    {"cxgb4", "cleans_cq", 1},
    {"cxgb4", "flushes", 1},
    {"cxgb4", "checks_memory", 1},

    {"efa", "transport", IBV_TRANSPORT_UNSPECIFIED},
    {"efa", "port1.link_layer", IBV_LINK_LAYER_UNSPECIFIED},
    {"efa", "port1.lid", 0},
    {"efa", "port1.gid0.high", 0xfe80ULL << 48},
    {"efa", "port1.gid0.low", 0x0abcdefffe012345},
    /* Its MTU. */
    {"efa", "max_msg_sz", 8928},
    {"efa", "fail.create_qp", EOPNOTSUPP},
    {"efa", "atomic_cap", IBV_ATOMIC_NONE},
    {"efa", "max_srq_wr", 0},
    {"efa", "max_sge", 2},
    {"efa", "refused_access", IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_ON_DEMAND},
    {"efa", "checks_memory", 1},
    {"efa", "dmabuf", 1},
};

static FILE *file_of(struct ibv_device *device, const char *name, const char *mode) {
  char path[512];
  snprintf(path, sizeof path, "%s/fake/%s", device->ibdev_path, name);
  return fopen(path, mode);
}

static long long preset(struct ibv_device *device, const char *name, long long value) {
  char family[16] = "";
  for (const struct preset *each = presets; each < presets + sizeof presets / sizeof *presets; each++) {
    if (strcmp(each->knob, name)) continue;
    FILE *file = family[0] ? NULL : file_of(device, "profile", "r");
    if (file && (fscanf(file, "%15s", family) != 1 || fclose(file))) abort();
    if (!strcmp(each->family, family)) return each->value;
  }
  return value;
}

/* Returns the number in a knob's file, else its value in the device's profile, else `value`. */
__attribute__((format(printf, 3, 4)))
static long long knob(struct ibv_device *device, long long value, const char *format, ...) {
  char name[128];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(name, sizeof name, format, arguments);
  va_end(arguments);
  int saved = errno;
  FILE *file = file_of(device, name, "r");
  if (!file) value = preset(device, name, value);
  else if (fscanf(file, "%lld", &value) != 1 || fclose(file)) abort();
  errno = saved;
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
