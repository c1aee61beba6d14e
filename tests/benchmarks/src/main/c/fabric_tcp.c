/*
 * The C peer of TcpSuites.fabric: libfabric's own reads and sends on tcp, with both sides spinning.
 * It is run as TcpPeer describes.
 */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <sched.h>
#include <string.h>

#include "rounds.h"

enum { BLOCK = 1 << 20, IN_FLIGHT = 16, MESSAGE = 64, KEY = 1 };

static struct fid_fabric *fabric;
static struct fid_domain *domain;
static struct fid_eq *events;
static struct fid_cq *completions;
static struct fid_ep *endpoint;
static char *blocks, incoming[MESSAGE], outgoing[MESSAGE];

#define CHECK(call) check(call, #call)

static long check(long result, const char *call) {
  if (result < 0) {
    fprintf(stderr, "%s: %s\n", call, fi_strerror(-result));
    exit(1);
  }
  return result;
}

static struct fi_info *open_fabric(const char *port, uint64_t flags) {
  struct fi_info *hints = fi_allocinfo(), *info;
  hints->caps = FI_MSG | FI_RMA;
  hints->ep_attr->type = FI_EP_MSG;
  hints->fabric_attr->prov_name = strdup("tcp");
  CHECK(fi_getinfo(FI_VERSION(1, 17), "127.0.0.1", port, flags, hints, &info));
  CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
  CHECK(fi_eq_open(fabric, &(struct fi_eq_attr){.wait_obj = FI_WAIT_FD}, &events, NULL));
  CHECK(fi_domain(fabric, info, &domain, NULL));
  CHECK(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_MSG}, &completions, NULL));
  return info;
}

static void open_endpoint(struct fi_info *info) {
  CHECK(fi_endpoint(domain, info, &endpoint, NULL));
  CHECK(fi_ep_bind(endpoint, &events->fid, 0));
  CHECK(fi_ep_bind(endpoint, &completions->fid, FI_TRANSMIT | FI_RECV));
  CHECK(fi_enable(endpoint));
}

static struct fi_info *await_event(void) {
  struct fi_eq_cm_entry entry;
  uint32_t event;
  CHECK(fi_eq_sread(events, &event, &entry, sizeof entry, 30000, 0));
  return entry.info;
}

static long await_completion(void) {
  struct fi_cq_msg_entry entry;
  long count;
  while ((count = fi_cq_read(completions, &entry, 1)) == -FI_EAGAIN) {
  }
  return count;
}

static void serve(void) {
  struct fi_info *info = open_fabric("0", FI_SOURCE);
  struct fid_pep *listener;
  struct fid_mr *region;
  struct sockaddr_in name;
  size_t length = sizeof name;
  memset(blocks, 1, IN_FLIGHT * BLOCK);
  CHECK(fi_mr_reg(domain, blocks, IN_FLIGHT * BLOCK, FI_REMOTE_READ, 0, KEY, 0, &region, NULL));
  CHECK(fi_passive_ep(fabric, info, &listener, NULL));
  CHECK(fi_pep_bind(listener, &events->fid, 0));
  CHECK(fi_listen(listener));
  CHECK(fi_getname(&listener->fid, &name, &length));
  printf("%d\n", ntohs(name.sin_port));
  open_endpoint(await_event());
  CHECK(fi_recv(endpoint, incoming, MESSAGE, NULL, 0, NULL));
  CHECK(fi_accept(endpoint, NULL, 0));
  await_event();
  while (await_completion() > 0) {
    CHECK(fi_inject(endpoint, outgoing, MESSAGE, 0));
    CHECK(fi_recv(endpoint, incoming, MESSAGE, NULL, 0, NULL));
  }
}

static void reads(long count, long length, long in_flight) {
  for (long posted = 0, done = 0; done < count; done++) {
    for (; posted < count && posted - done < in_flight; posted++) {
      long offset = posted % in_flight * BLOCK;
      CHECK(fi_read(endpoint, blocks + offset, length, NULL, 0, offset, KEY, NULL));
    }
    CHECK(await_completion());
  }
  if (blocks[length - 1] != 1) check(-FI_EIO, "the bytes that were read");
}

static void round_trips(long count) {
  for (long i = 0; i < count; i++) {
    CHECK(fi_recv(endpoint, incoming, MESSAGE, NULL, 0, NULL));
    CHECK(fi_inject(endpoint, outgoing, MESSAGE, 0));
    CHECK(await_completion());
  }
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  blocks = aligned_alloc(4096, IN_FLIGHT * BLOCK);
  memset(blocks, 0, IN_FLIGHT * BLOCK);
  cpu_set_t cpu;
  CPU_ZERO(&cpu);
  CPU_SET(argc == 1 ? 0 : 1, &cpu);
  sched_setaffinity(0, sizeof cpu, &cpu);
  if (argc == 1) {
    serve();
    return 0;
  }
  struct fi_info *info = open_fabric(argv[1], 0);
  open_endpoint(info);
  CHECK(fi_connect(endpoint, info->dest_addr, NULL, 0));
  await_event();
  char work[32];
  long count;
  while (scanf("%31s %ld", work, &count) == 2) {
    double start = now_nanos();
    if (!strcmp(work, "SMALL_READ")) {
      reads(count, 8, 1);
    } else if (!strcmp(work, "LARGE_READS")) {
      reads(count, BLOCK, IN_FLIGHT);
    } else {
      round_trips(count);
    }
    printf("%f\n", (now_nanos() - start) / count);
  }
  return 0;
}
