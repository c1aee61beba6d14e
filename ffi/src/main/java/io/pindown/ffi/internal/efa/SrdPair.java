package io.pindown.ffi.internal.efa;

import io.pindown.ffi.internal.generated.efa.efa_h;
import io.pindown.ffi.internal.generated.efa.efadv_qp_init_attr;
import io.pindown.ffi.internal.generated.efa.ibv_qp;
import io.pindown.ffi.internal.generated.verbs.ibv_qp_attr;
import io.pindown.ffi.internal.generated.verbs.ibv_qp_cap;
import io.pindown.ffi.internal.generated.verbs.ibv_qp_init_attr_ex;
import io.pindown.ffi.internal.generated.verbs.ibv_recv_wr;
import io.pindown.ffi.internal.generated.verbs.ibv_sge;
import io.pindown.ffi.internal.generated.verbs.ibv_wc;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.verbs.call.DataPathCalls;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.Gid;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;

/**
 * An SRD queue pair, with a completion queue of its own that has room for all its requests. The two
 * end together, because libefa may take a destroyed pair's completion for that of the next pair
 * with its number.
 */
public final class SrdPair implements AutoCloseable {
  /** What peers send to. The pair's next owner has another queue key, and so refuses them. */
  public record Address(Gid gid, int number, int queueKey) {}

  /** The most completions of one {@link #poll}. */
  public static final int BATCH = 96;

  /** Not 7, which is for ever: a stopped peer would keep our requests in the adapter. */
  private static final byte RETRIES_WITHOUT_RECEIVE = 3;

  private static final long COMPLETION_BYTES = ibv_wc.sizeof();
  private static final long ID = ibv_wc.wr_id$offset();
  private static final long RESULT = ibv_wc.vendor_err$offset();
  private static final long LENGTH = ibv_wc.byte_len$offset();

  private final DeviceContext device;
  private final DataPathCalls calls;
  private final Arena arena = Arena.ofAuto();
  private final MemorySegment completions = ibv_wc.allocateArray(BATCH, arena);
  private final long firstCompletion = completions.address();
  private final MemorySegment receive = ibv_recv_wr.allocate(arena);
  private final MemorySegment buffer = ibv_sge.allocate(arena);
  private final MemorySegment rejected = ibv_recv_wr.allocate(arena);
  private final SrdRequests requests;
  private final Address address;
  private long cq;
  private MemorySegment qp = MemorySegment.NULL;
  private boolean signals = true;

  /** Creates a pair that is ready for both directions. The listener runs after {@link #arm}. */
  public SrdPair(EfaAdapter adapter, MemorySegment pd, int sends, int receives, Runnable listener) {
    device = adapter.device();
    calls = new DataPathCalls(device.handle(), true, true);
    ibv_recv_wr.sg_list(receive, buffer);
    ibv_recv_wr.num_sge(receive, 1);
    try {
      createCompletionQueue(sends + receives);
      device.events().addCompletionQueue(cq, listener);
      createPair(adapter, pd, sends, receives);
      // The top bit of a queue key is reserved.
      int queueKey = ThreadLocalRandom.current().nextInt() >>> 1;
      address = new Address(adapter.gid(), ibv_qp.qp_num(qp), queueKey);
      makeReady(adapter.has(efa_h.EFADV_DEVICE_ATTR_CAPS_RNR_RETRY()));
      requests = new SrdRequests(efa_h.ibv_qp_to_qp_ex(qp));
    } catch (ErrnoException e) {
      close();
      throw device.queueFailure("a queue pair", e);
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  public Address address() {
    return address;
  }

  /** Posts the sends, reads and writes that an action adds: all of them, or none if it throws. */
  public void post(Consumer<SrdRequests> action) {
    check("ibv_wr_complete", qp.address() == 0 ? ErrnoException.EINVAL : requests.post(action));
  }

  /** Posts a receive. */
  public void receive(long id, int key, long address, int length) {
    ibv_recv_wr.wr_id(receive, id);
    ibv_sge.lkey(buffer, key);
    ibv_sge.addr(buffer, address);
    ibv_sge.length(buffer, length);
    check("ibv_post_recv", calls.postReceive(qp.address(), receive.address(), rejected.address()));
  }

  /** Takes a batch of completions, and returns how many. The next three methods describe them. */
  public int poll() {
    int count = cq == 0 ? -ErrnoException.EINVAL : calls.poll(cq, BATCH, firstCompletion);
    check("ibv_poll_cq", Math.min(count, 0));
    return count;
  }

  /** Returns the id of a completion's request. */
  public int id(int index) {
    return (int) NativeMemory.getLong(firstCompletion + index * COMPLETION_BYTES, ID);
  }

  /** Returns the adapter's own status, which is 0 for success and more exact than that of verbs. */
  public int status(int index) {
    return NativeMemory.getInt(firstCompletion + index * COMPLETION_BYTES, RESULT);
  }

  /** Returns the length of a received datagram. */
  public int length(int index) {
    return NativeMemory.getInt(firstCompletion + index * COMPLETION_BYTES, LENGTH);
  }

  /** Asks for a signal at the next completion. Returns false if the firmware cannot give one. */
  public boolean arm() {
    return signals && cq != 0 && calls.requestNotification(cq) == 0;
  }

  private void check(String call, int result) {
    if (result != 0) {
      throw device.failure("use " + device.name(), new ErrnoException(call, Math.abs(result)));
    }
  }

  /** Cancels all requests, without completions. It may be repeated. Posts and polls then fail. */
  @Override
  public void close() {
    if (qp.address() != 0) {
      device.checkDestroyed("close a queue pair", "ibv_destroy_qp", verbs_h.ibv_destroy_qp(qp), "");
      qp = MemorySegment.NULL;
    }
    if (cq != 0) {
      device.events().removeCompletionQueue(cq);
      int result = verbs_h.ibv_destroy_cq(MemorySegment.ofAddress(cq));
      cq = 0;
      device.checkDestroyed("close a completion queue", "ibv_destroy_cq", result, "");
    }
  }

  private void createCompletionQueue(int entries) {
    try {
      cq = Verbs.createCq(device.handle(), entries, device.events().channel()).address();
    } catch (ErrnoException e) {
      if (e.errno() != ErrnoException.EOPNOTSUPP) {
        throw e;
      }
      signals = false;
      cq = Verbs.createCq(device.handle(), entries, MemorySegment.NULL).address();
    }
  }

  private void createPair(EfaAdapter adapter, MemorySegment pd, int sends, int receives) {
    MemorySegment init = ibv_qp_init_attr_ex.allocate(arena);
    ibv_qp_init_attr_ex.qp_type(init, efa_h.IBV_QPT_DRIVER());
    ibv_qp_init_attr_ex.send_cq(init, MemorySegment.ofAddress(cq));
    ibv_qp_init_attr_ex.recv_cq(init, MemorySegment.ofAddress(cq));
    ibv_qp_init_attr_ex.comp_mask(
        init, verbs_h.IBV_QP_INIT_ATTR_PD() | efa_h.IBV_QP_INIT_ATTR_SEND_OPS_FLAGS());
    ibv_qp_init_attr_ex.pd(init, pd);
    ibv_qp_init_attr_ex.send_ops_flags(
        init,
        efa_h.IBV_QP_EX_WITH_SEND()
            | (adapter.reads() ? efa_h.IBV_QP_EX_WITH_RDMA_READ() : 0)
            | (adapter.writes() ? efa_h.IBV_QP_EX_WITH_RDMA_WRITE() : 0));
    MemorySegment sizes = ibv_qp_init_attr_ex.cap(init);
    ibv_qp_cap.max_send_wr(sizes, sends);
    ibv_qp_cap.max_recv_wr(sizes, receives);
    ibv_qp_cap.max_send_sge(sizes, 1);
    ibv_qp_cap.max_recv_sge(sizes, 1);
    MemorySegment direct = efadv_qp_init_attr.allocate(arena);
    efadv_qp_init_attr.driver_qp_type(direct, efa_h.EFADV_QP_DRIVER_TYPE_SRD());
    int size = (int) direct.byteSize();
    MemorySegment create = efa_h.efadv_create_qp_ex$address();
    qp =
        Downcalls.create("efadv_create_qp_ex", create, device.handle(), init, direct, size)
            .reinterpret(ibv_qp.sizeof());
  }

  private void makeReady(boolean retriesWithoutReceive) {
    MemorySegment attr = ibv_qp_attr.allocate(arena);
    ibv_qp_attr.port_num(attr, EfaAdapter.PORT);
    ibv_qp_attr.qkey(attr, address.queueKey);
    int place = verbs_h.IBV_QP_PKEY_INDEX() | verbs_h.IBV_QP_PORT() | efa_h.IBV_QP_QKEY();
    moveTo(verbs_h.IBV_QPS_INIT(), attr, place);
    moveTo(verbs_h.IBV_QPS_RTR(), attr, 0);
    ibv_qp_attr.rnr_retry(attr, RETRIES_WITHOUT_RECEIVE);
    int retries = retriesWithoutReceive ? verbs_h.IBV_QP_RNR_RETRY() : 0;
    moveTo(verbs_h.IBV_QPS_RTS(), attr, verbs_h.IBV_QP_SQ_PSN() | retries);
  }

  private void moveTo(int state, MemorySegment attr, int mask) {
    ibv_qp_attr.qp_state(attr, state);
    Verbs.check("ibv_modify_qp", verbs_h.ibv_modify_qp(qp, attr, verbs_h.IBV_QP_STATE() | mask));
  }
}
