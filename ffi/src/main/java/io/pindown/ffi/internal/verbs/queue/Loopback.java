package io.pindown.ffi.internal.verbs.queue;

import io.pindown.ffi.internal.generated.verbs.ibv_mw_bind;
import io.pindown.ffi.internal.generated.verbs.ibv_mw_bind_info;
import io.pindown.ffi.internal.generated.verbs.ibv_send_wr;
import io.pindown.ffi.internal.generated.verbs.ibv_sge;
import io.pindown.ffi.internal.generated.verbs.ibv_wc;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.DataPathCalls;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.Route;
import io.pindown.ffi.internal.verbs.device.VerbsOptions;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * A private queue pair that is connected to itself, and runs one request at a time. No peer can
 * hold up its requests. After one has failed it must be closed. For one thread at a time.
 */
public final class Loopback implements AutoCloseable {
  private static final long SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(20);
  private static final long TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** mlx5 counts a bind as several requests. */
  private static final int DEPTH = 8;

  private final DeviceContext device;
  private final DataPathCalls calls;
  private final QueuePair pair;
  private final MemorySegment completions;
  private final Arena arena = Arena.ofAuto();
  private final MemorySegment completion = ibv_wc.allocate(arena);
  private final MemorySegment bind = ibv_mw_bind.allocate(arena);
  private final MemorySegment bindInfo = ibv_mw_bind.bind_info(bind);

  /** Connects it, or throws why that cannot be done now. */
  public Loopback(QueueDomain domain) {
    device = domain.device();
    calls = device.dataPathCalls();
    VerbsOptions options = domain.options();
    Route route = Route.choose(device, options.port(), options.gidIndex(), options.pkeyIndex());
    pair = new QueuePair(domain, route);
    ibv_mw_bind.send_flags(bind, verbs_h.IBV_SEND_SIGNALED());
    completions = Verbs.createCq(device.handle(), DEPTH, MemorySegment.NULL);
    try {
      pair.create(new QueuePair.Queues(completions.address(), MemorySegment.NULL, DEPTH, 1));
      QueuePairAddress self = pair.address(0);
      pair.readyToReceive(self, self);
      pair.readyToSend(self, self);
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  /** Binds a window of type 1, which gives it a new key. A length of 0 leaves that key closed. */
  public boolean bind(MemorySegment window, long mr, long address, long length, int access) {
    ibv_mw_bind_info.mr(bindInfo, MemorySegment.ofAddress(mr));
    ibv_mw_bind_info.addr(bindInfo, address);
    ibv_mw_bind_info.length(bindInfo, length);
    ibv_mw_bind_info.mw_access_flags(bindInfo, access);
    return calls.bindWindow(pair.handle().address(), window.address(), bind.address()) == 0
        && succeeds();
  }

  /** Writes one byte, and returns whether that succeeded. */
  public boolean writeByte(long source, int localKey, long target, int remoteKey) {
    MemorySegment entry = ibv_sge.allocate(arena);
    RequestWriter.writeEntry(entry.address(), source, 1, localKey);
    MemorySegment request = ibv_send_wr.allocate(arena);
    ibv_send_wr.opcode(request, verbs_h.IBV_WR_RDMA_WRITE());
    ibv_send_wr.send_flags(request, verbs_h.IBV_SEND_SIGNALED());
    ibv_send_wr.sg_list(request, entry);
    ibv_send_wr.num_sge(request, 1);
    MemorySegment remote = ibv_send_wr.wr.rdma(ibv_send_wr.wr(request));
    ibv_send_wr.wr.rdma.remote_addr(remote, target);
    ibv_send_wr.wr.rdma.rkey(remote, remoteKey);
    long rejected = arena.allocate(ValueLayout.ADDRESS).address();
    return calls.postSend(pair.handle().address(), request.address(), rejected) == 0 && succeeds();
  }

  private boolean succeeds() {
    int count = poll();
    if (count == 0) {
      long start = System.nanoTime();
      for (long waited = 0; count == 0 && waited < TIMEOUT_NANOS; count = poll()) {
        waited = System.nanoTime() - start;
        if (waited < SPIN_NANOS) {
          Thread.onSpinWait();
        } else {
          // A software device needs this processor to finish the request.
          LockSupport.parkNanos(SPIN_NANOS);
        }
      }
    }
    return count == 1 && ibv_wc.status(completion) == verbs_h.IBV_WC_SUCCESS();
  }

  private int poll() {
    return calls.poll(completions.address(), 1, completion.address());
  }

  @Override
  public void close() {
    device.checkDestroyed("close a private queue pair", "ibv_destroy_qp", pair.destroy(), "");
    var _ = verbs_h.ibv_destroy_cq(completions);
  }
}
