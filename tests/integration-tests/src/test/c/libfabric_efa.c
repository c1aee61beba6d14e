/*
 * Moves checked bytes between two processes with libfabric's efa provider: by message, by read and
 * by write, at sizes around its thresholds. It shows that EFA software which others wrote accepts
 * the stand-in.
 */
#define _GNU_SOURCE
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST = 2 << 20 };
static const size_t SIZES[] = {1, 64, 8000, 9000, 70000, LONGEST};

/* What each side tells the other. */
struct card {
  char name[64];
  uint64_t key, address;
};

static struct fid_ep *endpoint;
static struct fid_cq *completions;
static fi_addr_t peer;
static struct card theirs;
static char *buffer;
static void *descriptor;
static int line;

extern long fake_efa_carried(long opcode) __attribute__((weak));

#define CHECK(call) check(call, #call)

/* Repeats a post while the provider has no room, which it makes only when it is polled. */
#define POST(call) \
  do { \
    ssize_t result; \
    while ((result = call) == -FI_EAGAIN) fi_cq_read(completions, NULL, 0); \
    check(result, #call); \
  } while (0)

static void check(long result, const char *call) {
  if (result < 0) {
    fprintf(stderr, "%s: %s\n", call, fi_strerror(-result));
    exit(1);
  }
}

static void await_completion(void) {
  struct fi_cq_entry entry;
  ssize_t result;
  while ((result = fi_cq_read(completions, &entry, 1)) == -FI_EAGAIN) sched_yield();
  CHECK(result);
}

/* Waits until the other process is here too, and lets the provider work meanwhile. */
static void meet(void) {
  char byte = 0;
  CHECK(write(line, &byte, 1));
  for (ssize_t got; (got = recv(line, &byte, 1, MSG_DONTWAIT)) != 1; sched_yield()) {
    if (got == 0) exit(1);
    fi_cq_read(completions, NULL, 0);
  }
}

static char pattern(size_t index, int salt) { return index * 31 + (index >> 8) + salt; }

static void fill(size_t size, int salt) {
  for (size_t i = 0; i < size; i++) buffer[i] = pattern(i, salt);
}

static void verify(const char *what, size_t size, int salt) {
  for (size_t i = 0; i < size; i++) {
    if (buffer[i] != pattern(i, salt)) {
      fprintf(stderr, "Byte %zu of a %s of %zu is wrong.\n", i, what, size);
      exit(1);
    }
  }
  printf("%s of %zu bytes is exact\n", what, size);
}

static void open_endpoint(void) {
  struct fi_info *hints = fi_allocinfo(), *info;
  struct fid_fabric *fabric;
  struct fid_domain *domain;
  struct fid_av *addresses;
  struct fid_mr *region;
  hints->caps = FI_MSG | FI_RMA;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  hints->fabric_attr->prov_name = strdup("efa");
  CHECK(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info));
  CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
  CHECK(fi_domain(fabric, info, &domain, NULL));
  CHECK(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_CONTEXT}, &completions, NULL));
  CHECK(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &addresses, NULL));
  CHECK(fi_endpoint(domain, info, &endpoint, NULL));
  CHECK(fi_ep_bind(endpoint, &addresses->fid, 0));
  CHECK(fi_ep_bind(endpoint, &completions->fid, FI_TRANSMIT | FI_RECV));
  CHECK(fi_enable(endpoint));

  buffer = calloc(1, LONGEST);
  uint64_t rights = FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
  CHECK(fi_mr_reg(domain, buffer, LONGEST, rights, 0, 0, 0, &region, NULL));
  descriptor = fi_mr_desc(region);

  struct card ours = {.key = fi_mr_key(region), .address = (uintptr_t)buffer};
  CHECK(fi_getname(&endpoint->fid, ours.name, &(size_t){sizeof ours.name}));
  CHECK(write(line, &ours, sizeof ours));
  CHECK(recv(line, &theirs, sizeof theirs, MSG_WAITALL));
  CHECK(fi_av_insert(addresses, theirs.name, 1, &peer, 0, NULL));
  meet();
}

static void initiate(size_t size) {
  fill(size, 1);
  POST(fi_send(endpoint, buffer, size, descriptor, peer, NULL));
  await_completion();
  meet();
  POST(fi_read(endpoint, buffer, size, descriptor, peer, theirs.address, theirs.key, NULL));
  await_completion();
  verify("read", size, 2);
  fill(size, 3);
  POST(fi_write(endpoint, buffer, size, descriptor, peer, theirs.address, theirs.key, NULL));
  await_completion();
  meet();
}

static void respond(size_t size) {
  POST(fi_recv(endpoint, buffer, size, descriptor, FI_ADDR_UNSPEC, NULL));
  await_completion();
  verify("message", size, 1);
  fill(size, 2);
  meet();
  meet();
  verify("write", size, 3);
}

int main(void) {
  int ends[2], status = 0;
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  pid_t child = fork();
  line = ends[!child];
  close(ends[!!child]);
  alarm(60);
  open_endpoint();
  for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++) (child ? initiate : respond)(SIZES[i]);
  meet();
  printf("the adapter did %ld writes and %ld reads\n", fake_efa_carried(1), fake_efa_carried(2));
  if (child) waitpid(child, &status, 0);
  return status != 0;
}
