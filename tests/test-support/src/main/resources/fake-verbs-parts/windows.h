/*
 * Memory windows of type 1, on a device with the knob "windows". As with mlx5, a key is an index and
 * a tag of 8 bits that each bind advances, and a freed index goes to the next window. With the knob
 * "windows_ignore_bounds" a window opens its whole region, as on Soft-RoCE.
 */

enum { WINDOWS = 16384 };

struct mw { struct ibv_mw base; struct ibv_mw_bind_info bound; };

static struct mw *mws[WINDOWS];

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type) {
  LOCKED;
  unsigned index = 0;
  while (index < WINDOWS && mws[index]) index++;
  if (type != IBV_MW_TYPE_1) return errno = EOPNOTSUPP, NULL;
  if (index == WINDOWS || out_of_keys(pd->context->device)) return errno = ENOMEM, NULL;
  if (PLAIN(pd->context, "alloc_mw")) return NULL;
  mws[index] = calloc(1, sizeof(struct mw));
  mws[index]->base = (struct ibv_mw){pd->context, pd, 1u << 30 | index << 8, index, type};
  windows_allocated++;
  return &mws[index]->base;
}

static int dealloc_mw(struct ibv_mw *base) {
  LOCKED;
  struct mw *mw = (void *)base;
  if (PLAIN(base->context, "dealloc_mw")) return errno;
  if (mw->bound.length) ((struct mr *)mw->bound.mr)->windows--;
  mws[base->handle] = NULL;
  windows_allocated--;
  free(mw);
  return 0;
}

static bool may_bind(struct ibv_mw_bind_info *wanted) {
  struct mr *mr = (void *)wanted->mr;
  bool peer_writes = wanted->mw_access_flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
  uint64_t offset = wanted->addr - mr->iova;
  return mr->access & IBV_ACCESS_MW_BIND && (!peer_writes || mr->access & IBV_ACCESS_LOCAL_WRITE) &&
         offset <= mr->base.length && wanted->length <= mr->base.length - offset;
}

/* It is no system call, and so is not logged. The knob "fail.bind_mw" fails its completion. */
static int bind_mw(struct ibv_qp *base, struct ibv_mw *window, struct ibv_mw_bind *request) {
  LOCKED;
  struct qp *qp = (void *)base;
  struct mw *mw = (void *)window;
  struct ibv_mw_bind_info *wanted = &request->bind_info;
  if (base->state != IBV_QPS_RTS || oldest(&qp->sends) || base->pd != window->pd) return EINVAL;
  if (wanted->length > 1UL << 31 || ((struct mr *)wanted->mr)->dmabuf) return EOPNOTSUPP;
  int error = push(device_of(qp), &qp->sends, (struct ibv_send_wr){
      .wr_id = request->wr_id, .opcode = IBV_WR_SEND, .send_flags = request->send_flags});
  if (error) return error;
  bool fails = (wanted->length && !may_bind(wanted)) || knob(device_of(qp), 0, "fail.bind_mw");
  if (!fails) {
    if (mw->bound.length) ((struct mr *)mw->bound.mr)->windows--;
    if (wanted->length) ((struct mr *)wanted->mr)->windows++;
    mw->bound = *wanted;
    window->rkey = ibv_inc_rkey(window->rkey);
  }
  complete(qp, &qp->sends, (struct ibv_wc){.status = fails ? IBV_WC_MW_BIND_ERR : IBV_WC_SUCCESS});
  if (fails) to_error(qp);
  return 0;
}

static char *translate_window(struct ibv_pd *pd, struct ibv_sge range, unsigned access) {
  struct mw *mw = mws[(range.lkey >> 8) % WINDOWS];
  if (!mw || mw->base.rkey != range.lkey || mw->base.pd != pd || !mw->bound.length) return NULL;
  if (!access || (mw->bound.mw_access_flags & access) != access) return NULL;
  struct mr *mr = (void *)mw->bound.mr;
  bool whole = knob(pd->context->device, 0, "windows_ignore_bounds");
  uint64_t length = whole ? mr->base.length : mw->bound.length, offset = range.addr - (whole ? mr->iova : mw->bound.addr);
  return offset <= length && range.length <= length - offset ? mr->memory + (range.addr - mr->iova) : NULL;
}
