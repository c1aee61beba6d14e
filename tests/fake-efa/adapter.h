/*
 * A stand-in for an Elastic Fabric Adapter, at the interface of libibverbs and libefa. It follows
 * rdma-core's efa provider and Amazon's description of SRD. bin/fake-efa builds it and runs a
 * command on it.
 *
 * Each process has an adapter of its own, whose state is in shared memory. The initiator's process
 * carries a request out: it looks at the target's adapter, and copies with process_vm_writev or
 * process_vm_readv. So, as on EFA, the target runs no code for a read or a write.
 *
 * It pins nothing: a key follows the address, and a transfer to unmapped memory fails.
 */
#pragma once
#define _GNU_SOURCE
#include <infiniband/efadv.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>

#pragma GCC visibility push(hidden)

enum {
  MAX_PAIRS = 256,
  MAX_QUEUES = 512,
  MAX_REGIONS = 1 << 16,
  MAX_HANDLES = 1024,
  MAX_COMPLETIONS = 1 << 15,
  MAX_SENDS = 4096,
  MAX_RECEIVES = 8192,
  MAX_SEND_BUFFERS = 2,
  MAX_RECEIVE_BUFFERS = 3,
  MAX_INLINE = 32,
  MAX_DATAGRAM = 8928,
  MAX_RDMA = 1 << 30,
  NO_HANDLE = 0xffff,
  /* The headers of rdma-core before 46 lack it. */
  CAPS_RDMA_WRITE = 1 << 3,
};

/* The adapter's own results, which a completion has as its vendor_err. */
enum status {
  OK = 0,
  FLUSHED = 1,
  BAD_LOCAL_KEY = 5,
  BAD_LOCAL_LENGTH = 6,
  BAD_REMOTE_ADDRESS = 7,
  BAD_DESTINATION = 9,
  NO_RECEIVE = 10,
  BAD_REMOTE_LENGTH = 11,
  BAD_REMOTE_STATUS = 12,
  UNRESPONSIVE = 13,
  UNKNOWN_PEER = 14,
};

/* What a GID holds here: the way to the shared memory of an adapter. */
struct address {
  uint32_t prefix, pid, fd, nonce;
};

struct region {
  bool used;
  uint32_t domain, access;
  uint64_t iova, length;
  uintptr_t memory; /* in the owner's process */
};

/* The address handles of one domain for one peer share an entry, and its number. */
struct handle {
  uint32_t users, domain;
  struct address peer;
};

struct receive {
  uint64_t id;
  int buffers;
  struct ibv_sge buffer[MAX_RECEIVE_BUFFERS];
};

struct pair {
  bool used, receiving;
  uint32_t serial, domain, qkey, receive_queue;
  uint32_t taken, posted; /* counts of receives, which index the ring */
  struct receive receives[MAX_RECEIVES];
};

struct completion {
  uint64_t id;
  enum status status;
  enum ibv_wc_opcode opcode;
  bool has_immediate;
  uint32_t immediate, length, pair, pair_serial, source_pair, source_handle;
  struct address source;
};

struct queue {
  bool used, armed;
  int channel_fd;
  uint32_t serial, size;
  _Atomic uint32_t polled, added;
  struct completion entries[MAX_COMPLETIONS];
};

struct adapter {
  pthread_mutex_t lock; /* guards all of this, and the owner's private state */
  struct address address;
  uintptr_t mapped_at; /* in the owner's process */
  uint32_t caps, serials, handles_used;
  bool unplugged, removed;
  long overflows, signals, carried[IBV_WC_RDMA_READ + 1];
  struct handle handles[MAX_HANDLES];
  struct region regions[MAX_REGIONS];
  struct pair pairs[MAX_PAIRS];
  struct queue queues[MAX_QUEUES];
};

/* A send, read or write, from its post until its completion. */
struct request {
  struct request *next;
  uint64_t id, remote_address;
  enum ibv_wc_opcode opcode;
  bool has_immediate, answered;
  uint32_t immediate, remote_key, pair, send_queue, handle, remote_pair, qkey;
  int buffers, retries;
  struct ibv_sge buffer[MAX_SEND_BUFFERS];
  char inline_data[MAX_INLINE];
  uint64_t length, moved;
  enum status status;
  long posted_at, due;
};

/* What the environment chose; bin/fake-efa describes it. */
struct settings {
  long delay_ns, timeout_ns;
  bool events;
};

/* adapter.c */
extern struct adapter *self;
extern struct settings settings;
void lock(void);
void unlock(void);
bool try_lock(struct adapter *adapter);
struct adapter *adapter_at(struct address address);
void *refuse(int error);
int destroyed(void);

/* memory.c */
uintptr_t translate(struct adapter *adapter, uint32_t domain, struct ibv_sge buffer, uint32_t access);
uint32_t local_key_of(uint32_t remote_key);
uint32_t find_handle(struct adapter *adapter, uint32_t domain, struct address peer);
extern long pinned_bytes;

/* completions.c */
void complete(struct adapter *adapter, uint32_t queue, struct completion completion);
int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *out);
int req_notify_cq(struct ibv_cq *cq, int solicited_only);

/* queue-pairs.c */
bool retire(const struct completion *completion);
int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

/* wire.c. The caller holds the lock, except for run_wire. */
void transmit(struct request *list);
void cancel_requests(uint32_t pair);
void flush_requests(uint32_t handle);
void run_wire(void);

#pragma GCC visibility pop
