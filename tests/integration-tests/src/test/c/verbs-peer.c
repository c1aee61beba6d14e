/*
 * A peer on plain libibverbs, on port 1 and GID 1 of the first device. It speaks the address form
 * of docs/operator/adapters.md. As a program it obeys lines on its input; built as a library, its functions
 * give a JVM a domain and a queue pair that Pindown does not own.
 */
#include <endian.h>
#include <infiniband/verbs.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct address {
  uint8_t tag, version, gid_type, global, mtu, reads;
  uint16_t lid;
  uint32_t number, first_packet, max_message;
  uint8_t gid[16];
};

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_qp *qp;
static int qp_access = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;

#define MUST(condition) do { if (!(condition)) { perror(#condition); exit(1); } } while (0)

struct ibv_pd *peer_open(struct address *own) {
  struct ibv_device **list = ibv_get_device_list(NULL);
  MUST(list && list[0] && (context = ibv_open_device(list[0])));
  ibv_free_device_list(list);
  MUST((pd = ibv_alloc_pd(context)) && (cq = ibv_create_cq(context, 4, NULL, NULL, 0)));
  struct ibv_qp_init_attr init = {.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = {1, 1, 1, 1}};
  MUST(qp = ibv_create_qp(pd, &init));
  union ibv_gid gid;
  MUST(!ibv_query_gid(context, 1, 1, &gid));
  *own = (struct address){'V', 1, 2, 1, IBV_MTU_1024, 1, 0, htobe32(qp->qp_num), htobe32(77), htobe32(1 << 20)};
  memcpy(own->gid, gid.raw, sizeof gid);
  return pd;
}

void peer_connect(const struct address *other) {
  struct ibv_qp_attr attr = {
      .qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = qp_access,
      .path_mtu = IBV_MTU_1024, .dest_qp_num = be32toh(other->number), .rq_psn = be32toh(other->first_packet),
      .max_dest_rd_atomic = 1, .min_rnr_timer = 12, .sq_psn = 77, .timeout = 18, .retry_cnt = 6, .max_rd_atomic = 1,
      .ah_attr = {.port_num = 1, .is_global = 1, .grh = {.sgid_index = 1, .hop_limit = 1}}};
  memcpy(attr.ah_attr.grh.dgid.raw, other->gid, sizeof other->gid);
  MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
  attr.qp_state = IBV_QPS_RTR;
  MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
  attr.qp_state = IBV_QPS_RTS;
  MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                     IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC));
}

static struct ibv_wc next_completion(void) {
  struct ibv_wc wc;
  int count;
  while (!(count = ibv_poll_cq(cq, 1, &wc))) sched_yield();
  MUST(count == 1);
  return wc;
}

static int post(int opcode, struct ibv_sge sge, uint64_t remote, uint32_t rkey, uint32_t immediate) {
  struct ibv_send_wr *bad, wr = {.sg_list = &sge, .num_sge = sge.length > 0, .opcode = opcode,
                                 .send_flags = IBV_SEND_SIGNALED, .imm_data = htobe32(immediate), .wr.rdma = {remote, rkey}};
  MUST(!ibv_post_send(qp, &wr, &bad));
  return next_completion().status;
}

/* Returns the ibv_wc_status. */
int peer_move(int opcode, uint64_t local, uint32_t length, uint32_t lkey, uint64_t remote, uint32_t rkey) {
  return post(opcode, (struct ibv_sge){local, length, lkey}, remote, rkey, 0);
}

/* Returns 0 only if the domain is still there and has no region left. */
int peer_close(void) {
  return ibv_destroy_qp(qp) ?: ibv_destroy_cq(cq) ?: ibv_dealloc_pd(pd) ?: ibv_close_device(context);
}

static uint8_t buffer[1 << 16];

static void receive(struct ibv_sge room) {
  struct ibv_recv_wr *bad;
  MUST(!ibv_post_recv(qp, &(struct ibv_recv_wr){.sg_list = &room, .num_sge = 1}, &bad));
  struct ibv_wc wc = next_completion();
  MUST(!wc.status && wc.wc_flags & IBV_WC_WITH_IMM);
  printf("%s of %u bytes of %d, immediate %#x\n", wc.opcode == IBV_WC_RECV ? "send" : "write", wc.byte_len,
         wc.byte_len ? buffer[wc.byte_len - 1] : 0, be32toh(wc.imm_data));
}

/*
 * Prints its address and reads the other. With any argument its queue pair allows no remote access,
 * like that of ibv_rc_pingpong. Then it answers each line "COMMAND address length key immediate":
 *   increment     reads those bytes, adds one to each and writes them back
 *   write, send   writes or sends that many bytes of 90, with the immediate data
 *   where         prints the address and key of its buffer
 *   receive       waits for something with immediate data, and describes it
 */
int main(int arguments, char **unused) {
  struct address own, other;
  if (arguments > 1) qp_access = 0;
  setlinebuf(stdout);
  peer_open(&own);
  for (size_t i = 0; i < sizeof own; i++) printf("%02x", ((uint8_t *)&own)[i]);
  puts("");
  for (size_t i = 0; i < sizeof other; i++) MUST(scanf("%2hhx", (uint8_t *)&other + i) == 1);
  peer_connect(&other);
  struct ibv_mr *mr = ibv_reg_mr(pd, buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
  MUST(mr);
  char command[16];
  uint64_t remote;
  uint32_t length, key, immediate;
  while (scanf("%15s %" SCNu64 " %" SCNu32 " %" SCNu32 " %" SCNu32, command, &remote, &length, &key, &immediate) == 5) {
    struct ibv_sge local = {(uintptr_t)buffer, length, mr->lkey};
    if (!strcmp(command, "where")) {
      printf("%" PRIuPTR " %u\n", (uintptr_t)buffer, mr->rkey);
    } else if (!strcmp(command, "receive")) {
      receive(local);
    } else if (!strcmp(command, "increment")) {
      int status = post(IBV_WR_RDMA_READ, local, remote, key, 0);
      for (uint32_t i = 0; !status && i < length; i++) buffer[i]++;
      puts(ibv_wc_status_str(status ?: post(IBV_WR_RDMA_WRITE, local, remote, key, 0)));
    } else {
      memset(buffer, 90, length);
      int opcode = strcmp(command, "send") ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND_WITH_IMM;
      puts(ibv_wc_status_str(post(opcode, local, remote, key, immediate)));
    }
  }
  return 0;
}
