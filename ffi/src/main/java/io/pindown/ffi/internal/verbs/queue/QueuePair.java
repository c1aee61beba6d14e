package io.pindown.ffi.internal.verbs.queue;

import io.pindown.ffi.internal.generated.verbs.ibv_ah_attr;
import io.pindown.ffi.internal.generated.verbs.ibv_global_route;
import io.pindown.ffi.internal.generated.verbs.ibv_qp;
import io.pindown.ffi.internal.generated.verbs.ibv_qp_attr;
import io.pindown.ffi.internal.generated.verbs.ibv_qp_cap;
import io.pindown.ffi.internal.generated.verbs.ibv_qp_init_attr_ex;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.Mlx5Direct;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.cm.CmEnd;
import io.pindown.ffi.internal.verbs.cm.CmId;
import io.pindown.ffi.internal.verbs.device.DeviceLimits;
import io.pindown.ffi.internal.verbs.device.PortAttributes;
import io.pindown.ffi.internal.verbs.device.Route;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * A reliable-connection {@code ibv_qp}, and its steps from state to state. A step that fails throws
 * an {@link ErrnoException}.
 */
final class QueuePair {
  private static final int MAX_READS = 16;
  private static final byte HOP_LIMIT = 64;

  /** Not the usual 7, which Soft-RoCE takes to mean "for ever": a dead peer would hang. */
  private static final byte RETRIES = 6;

  private static final byte RETRY_FOR_EVER = 7;

  /** The code for 0.64 ms: how long a sender waits when it finds no receive. */
  private static final byte RECEIVER_NOT_READY_DELAY = 12;

  /** The sizes of inline data to try. No call tells a device's limit, and more is EINVAL. */
  private static final int[] INLINE_SIZES = {96, 48, 0};

  /** A deeper send queue is halved at EINVAL: mlx5 limits its bytes, and tells no such limit. */
  private static final int SAFE_DEPTH = 256;

  /** The queues that a pair uses. The shared one is NULL if the pair has receives of its own. */
  record Queues(long completions, MemorySegment shared, int sendDepth, int receiveDepth) {}

  private final QueueDomain domain;
  private final DeviceLimits limits;
  private Route route;
  private MemorySegment qp = MemorySegment.NULL;
  private int maxInline;
  private int sendDepth;
  private @Nullable Mailbox mailbox;
  private @Nullable CmId id;

  /** The {@code ibv_mtu}: the most that we offer, or the one that rdma_cm has chosen. */
  private int mtu;

  /** Random, so that late packets for an earlier owner of the number are dropped. */
  private final int firstPacket = ThreadLocalRandom.current().nextInt(1 << 24);

  /** Makes nothing native yet, so that the caller has an object to {@link #destroy} afterwards. */
  QueuePair(QueueDomain domain, Route route) {
    this.domain = domain;
    this.limits = domain.device().limits();
    this.route = route;
  }

  /** Creates the pair, ready to take receives. */
  void create(Queues queues) {
    sendDepth = queues.sendDepth();
    for (int tried = 0; qp.address() == 0; tried = (tried + 1) % INLINE_SIZES.length) {
      maxInline = INLINE_SIZES[tried];
      try {
        allocate(queues);
      } catch (ErrnoException e) {
        if (e.errno() != ErrnoException.EINVAL || (maxInline == 0 && sendDepth <= SAFE_DEPTH)) {
          throw e;
        }
        if (maxInline == 0) {
          sendDepth /= 2;
        }
      }
    }
    initialize();
  }

  /** Changes the way out, before it connects. */
  void reroute(Route other) {
    route = other;
    initialize();
  }

  /** Returns what the peer connects to. On iWARP, the port is the one on which it is awaited. */
  QueuePairAddress address(int iwarpPort) {
    PortAttributes port = route.port();
    boolean iwarp = domain.device().isIwarp();
    boolean offersByte = iwarp || domain.device().provider().failsEmptyWrites();
    return new QueuePairAddress(
        route.gid(),
        iwarp ? iwarpPort : port.lid(),
        port.needsGlobalRoute(),
        mtu,
        offer().served(),
        number(),
        firstPacket,
        port.maxMessage(),
        offersByte ? Optional.of(mailbox().remote()) : Optional.empty());
  }

  CmEnd.Offer offer() {
    return new CmEnd.Offer(
        number(),
        ibv_qp.srq(qp).address() != 0,
        Math.min(limits.readsAsInitiator(), MAX_READS),
        Math.min(limits.readsAsResponder(), MAX_READS));
  }

  Mailbox mailbox() {
    if (mailbox == null) {
      try {
        mailbox = new Mailbox(domain.pd());
      } catch (ErrnoException e) {
        throw domain.device().queueFailure("an endpoint", e);
      }
    }
    return mailbox;
  }

  int number() {
    return ibv_qp.qp_num(qp);
  }

  Route route() {
    return route;
  }

  /** Returns what has changed on our port so that the pair cannot work, as a clause. */
  Optional<String> routeProblem() {
    return route.problem(domain.device(), mtu);
  }

  MemorySegment handle() {
    return qp;
  }

  int maxInline() {
    return maxInline;
  }

  int sendDepth() {
    return sendDepth;
  }

  /** Returns the probe that this adapter can send to the peer, if there is any. */
  Optional<Probe> probeOf(Optional<Probe.Range> peersByte) {
    return domain.device().provider().failsEmptyWrites()
        ? peersByte.map(theirs -> mailbox().knockAt(theirs))
        : Optional.of(Probe.EMPTY_WRITE);
  }

  /** Returns how many reads and atomic operations can be under way towards this peer. */
  int reads(QueuePairAddress peer) {
    return Math.min(limits.readsAsInitiator(), peer.reads());
  }

  /**
   * The first half of connecting. It may wait for a neighbour lookup; a failure changes nothing.
   */
  void readyToReceive(QueuePairAddress own, QueuePairAddress peer) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment attr = ibv_qp_attr.allocate(arena);
      ibv_qp_attr.path_mtu(attr, Math.min(own.mtu(), peer.mtu()));
      ibv_qp_attr.dest_qp_num(attr, peer.number());
      ibv_qp_attr.rq_psn(attr, peer.firstPacket());
      ibv_qp_attr.max_dest_rd_atomic(attr, (byte) own.reads());
      ibv_qp_attr.min_rnr_timer(attr, RECEIVER_NOT_READY_DELAY);
      MemorySegment path = ibv_qp_attr.ah_attr(attr);
      ibv_ah_attr.port_num(path, (byte) route.port().number());
      ibv_ah_attr.dlid(path, (short) peer.lid());
      ibv_ah_attr.sl(path, (byte) domain.options().serviceLevel());
      if (own.needsGlobalRoute() || peer.needsGlobalRoute()) {
        MemorySegment global = ibv_ah_attr.grh(path);
        ibv_ah_attr.is_global(path, (byte) 1);
        ibv_global_route.dgid(global).copyFrom(MemorySegment.ofArray(peer.gid().bytes()));
        ibv_global_route.sgid_index(global, (byte) route.gidIndex());
        ibv_global_route.hop_limit(global, HOP_LIMIT);
        ibv_global_route.traffic_class(global, (byte) domain.options().trafficClass());
      }
      require(
          verbs_h.IBV_QPS_RTR(),
          attr,
          verbs_h.IBV_QP_AV()
              | verbs_h.IBV_QP_PATH_MTU()
              | verbs_h.IBV_QP_DEST_QPN()
              | verbs_h.IBV_QP_RQ_PSN()
              | verbs_h.IBV_QP_MAX_DEST_RD_ATOMIC()
              | verbs_h.IBV_QP_MIN_RNR_TIMER());
    }
  }

  /** The second half of connecting. */
  void readyToSend(QueuePairAddress own, QueuePairAddress peer) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment attr = ibv_qp_attr.allocate(arena);
      ibv_qp_attr.sq_psn(attr, own.firstPacket());
      setRetries(attr);
      ibv_qp_attr.max_rd_atomic(attr, (byte) reads(peer));
      require(
          verbs_h.IBV_QPS_RTS(),
          attr,
          verbs_h.IBV_QP_SQ_PSN()
              | verbs_h.IBV_QP_TIMEOUT()
              | verbs_h.IBV_QP_RETRY_CNT()
              | verbs_h.IBV_QP_RNR_RETRY()
              | verbs_h.IBV_QP_MAX_QP_RD_ATOMIC());
    }
  }

  /** Takes over the identifier through which it connects, in place of any earlier one. */
  void attach(CmId newer) {
    detach();
    id = newer;
  }

  /**
   * Connects by the path that rdma_cm has found, on InfiniBand or RoCE. The timers stay ours: with
   * the kernel's, a send that finds no receive would wait 655 ms, or fail.
   */
  void connect(CmId by, int reads, int served) {
    int[] states = {verbs_h.IBV_QPS_INIT(), verbs_h.IBV_QPS_RTR(), verbs_h.IBV_QPS_RTS()};
    for (int state : states) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment attr = ibv_qp_attr.allocate(arena);
        ibv_qp_attr.qp_state(attr, state);
        int mask = by.attributes(attr);
        // The mask says which of these the state takes.
        ibv_qp_attr.max_rd_atomic(attr, (byte) reads);
        ibv_qp_attr.max_dest_rd_atomic(attr, (byte) served);
        ibv_qp_attr.min_rnr_timer(attr, RECEIVER_NOT_READY_DELAY);
        setRetries(attr);
        require(state, attr, mask);
        if (state == verbs_h.IBV_QPS_RTR()) {
          notePath(attr);
        }
      }
    }
  }

  private void notePath(MemorySegment attr) {
    MemorySegment path = ibv_qp_attr.ah_attr(attr);
    int gidIndex = Byte.toUnsignedInt(ibv_global_route.sgid_index(ibv_ah_attr.grh(path)));
    int port = Byte.toUnsignedInt(ibv_ah_attr.port_num(path));
    route = Route.at(domain.device(), port, gidIndex).orElse(route);
    mtu = ibv_qp_attr.path_mtu(attr);
  }

  private void setRetries(MemorySegment attr) {
    ibv_qp_attr.timeout(attr, (byte) timeoutExponent(domain.options().peerTimeout()));
    ibv_qp_attr.retry_cnt(attr, RETRIES);
    ibv_qp_attr.rnr_retry(attr, RETRY_FOR_EVER);
  }

  private void detach() {
    if (id != null) {
      id.destroy();
      id = null;
    }
  }

  /** Stops the device from starting more work, and returns whether the device took the command. */
  boolean halt() {
    try (Arena arena = Arena.ofConfined()) {
      return modify(verbs_h.IBV_QPS_ERR(), ibv_qp_attr.allocate(arena), 0) == 0;
    }
  }

  /** Returns 0, after which the device touches no buffer, or the error. It may be repeated. */
  int destroy() {
    // On iWARP the identifier holds the queue pair, whose destruction would wait for ever.
    detach();
    int error = qp.address() == 0 ? 0 : domain.device().destroyed(verbs_h.ibv_destroy_qp(qp));
    if (error == 0) {
      qp = MemorySegment.NULL;
      error = mailbox == null ? 0 : domain.device().destroyed(mailbox.destroy());
      mailbox = error == 0 ? null : mailbox;
    }
    return error;
  }

  /** Returns the least t for which all tries of 4.096 us * 2^t last the timeout. */
  private static int timeoutExponent(Duration timeout) {
    long units = Math.ceilDiv(timeout.toNanos(), (1 + RETRIES) * 4096L);
    return Long.SIZE - Long.numberOfLeadingZeros(units - 1);
  }

  private void allocate(Queues queues) {
    try (Arena arena = Arena.ofConfined()) {
      // It starts with the fields of an ibv_qp_init_attr. We leave sq_sig_all off, which also
      // keeps mlx5 from carrying the result of a read in its completion.
      MemorySegment init = ibv_qp_init_attr_ex.allocate(arena);
      ibv_qp_init_attr_ex.send_cq(init, MemorySegment.ofAddress(queues.completions()));
      ibv_qp_init_attr_ex.recv_cq(init, MemorySegment.ofAddress(queues.completions()));
      ibv_qp_init_attr_ex.srq(init, queues.shared());
      ibv_qp_init_attr_ex.qp_type(init, verbs_h.IBV_QPT_RC());
      MemorySegment sizes = ibv_qp_init_attr_ex.cap(init);
      ibv_qp_cap.max_send_wr(sizes, sendDepth);
      ibv_qp_cap.max_recv_wr(sizes, queues.receiveDepth());
      ibv_qp_cap.max_send_sge(sizes, domain.maxBuffers());
      ibv_qp_cap.max_recv_sge(sizes, queues.receiveDepth() == 0 ? 0 : domain.maxBuffers());
      ibv_qp_cap.max_inline_data(sizes, maxInline);
      Optional<Mlx5Direct> mlx5 = domain.device().mlx5();
      qp =
          mlx5.isPresent()
              ? mlx5.get().createQp(domain.pd(), init)
              : Verbs.createQp(domain.pd(), init);
      // Some providers grant less than was asked instead of refusing.
      maxInline = Math.min(maxInline, ibv_qp_cap.max_inline_data(sizes));
    }
  }

  private void initialize() {
    mtu = Math.min(route.port().mtu(), domain.options().mtu());
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment attr = ibv_qp_attr.allocate(arena);
      ibv_qp_attr.pkey_index(attr, (short) route.pkeyIndex());
      ibv_qp_attr.port_num(attr, (byte) route.port().number());
      // The keys decide what a peer may do.
      ibv_qp_attr.qp_access_flags(
          attr,
          verbs_h.IBV_ACCESS_REMOTE_READ()
              | verbs_h.IBV_ACCESS_REMOTE_WRITE()
              | (limits.atomics() ? verbs_h.IBV_ACCESS_REMOTE_ATOMIC() : 0));
      require(
          verbs_h.IBV_QPS_INIT(),
          attr,
          (domain.device().isIwarp() ? 0 : verbs_h.IBV_QP_PKEY_INDEX())
              | verbs_h.IBV_QP_PORT()
              | verbs_h.IBV_QP_ACCESS_FLAGS());
    }
  }

  private void require(int state, MemorySegment attr, int mask) {
    Verbs.check("ibv_modify_qp", modify(state, attr, mask));
  }

  private int modify(int state, MemorySegment attr, int mask) {
    ibv_qp_attr.qp_state(attr, state);
    return verbs_h.ibv_modify_qp(qp, attr, verbs_h.IBV_QP_STATE() | mask);
  }
}
