package io.pindown.ffi.internal.verbs.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.verbs.ibv_srq_attr;
import io.pindown.ffi.internal.generated.verbs.ibv_srq_init_attr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.DataPathCalls;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceLimits;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Work;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.IntConsumer;

/**
 * An {@code ibv_srq}, and a copy of each request that is in it. With the copy, a receive can be
 * posted again if the connection that took it ends before the receive is reported.
 */
final class SharedReceives {
  private final QueueDomain domain;
  private final DataPathCalls calls;
  private final IntConsumer onError;
  private final long stride;

  /** A request for each slot, then the pointer in which a post returns one that it rejects. */
  private final MemorySegment requests;

  private final long[] workIds;

  /** A stack of the slots that are not posted. */
  private final int[] freeSlots;

  private int free;
  private MemorySegment srq = MemorySegment.NULL;

  SharedReceives(QueueDomain domain, DataPathCalls calls, int depth, IntConsumer onError) {
    DeviceLimits limits = domain.device().limits();
    // A completion queue must hold them all, and its connections' sends too.
    int most = Math.min(limits.maxSharedReceives(), limits.maxCompletions() / 2);
    if (depth > most) {
      throw new PindownException(
          Reason.TOO_LARGE,
          "Cannot create a queue with %d shared receives: %s allows %d."
              .formatted(depth, domain.device().name(), most));
    }
    this.domain = domain;
    this.calls = calls;
    this.onError = onError;
    stride = RequestWriter.receiveSize(domain.maxBuffers());
    requests = Arena.ofAuto().allocate(depth * stride + Long.BYTES, Long.BYTES);
    workIds = new long[depth];
    freeSlots = new int[depth];
  }

  int depth() {
    return workIds.length;
  }

  /** Returns the {@code ibv_srq*}, which is created at its first use after a {@link #destroy}. */
  MemorySegment handle() {
    if (srq.address() == 0) {
      create();
    }
    return srq;
  }

  void post(Work work) {
    domain.restrictions().checkReceive(work, true);
    var _ = handle();
    int slot = freeSlots[free - 1];
    RequestWriter.writeReceive(work, RequestId.SHARED_RECEIVE | slot, request(slot), domain);
    workIds[slot] = work.id();
    int result = submit(slot);
    if (result != 0) {
      throw new PindownException(
          Reason.DEVICE_ERROR,
          "Cannot post a shared receive on %s: %s."
              .formatted(domain.device().name(), describeFailure(result)));
    }
    free--;
  }

  /** Posts a receive again that a completion has ended, and returns 0 or the provider's error. */
  int postAgain(long requestId) {
    return submit((int) requestId);
  }

  /** Frees the slot of a receive that is about to be reported, and returns its work's id. */
  long finish(long requestId) {
    freeSlots[free++] = (int) requestId;
    return workIds[(int) requestId];
  }

  String describeFailure(int result) {
    return domain.device().isLostAfter(result)
        ? Failure.DEVICE_LOST.why()
        : DataPathCalls.describeFailure("ibv_post_srq_recv", result);
  }

  /** Drops every receive. No queue pair uses the queue any more. */
  void destroy() {
    if (srq.address() != 0) {
      domain.device().events().removeListener(srq.address());
      domain
          .device()
          .checkDestroyed(
              "drop the shared receives", "ibv_destroy_srq", verbs_h.ibv_destroy_srq(srq), "");
      srq = MemorySegment.NULL;
    }
  }

  private void create() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment init = ibv_srq_init_attr.allocate(arena);
      ibv_srq_attr.max_wr(ibv_srq_init_attr.attr(init), depth());
      ibv_srq_attr.max_sge(ibv_srq_init_attr.attr(init), domain.maxBuffers());
      srq = Verbs.createSrq(domain.pd(), init);
    } catch (ErrnoException e) {
      throw domain.device().queueFailure("a shared receive queue", e);
    }
    domain.device().events().addListener(srq.address(), onError);
    for (free = 0; free < depth(); free++) {
      freeSlots[free] = free;
    }
  }

  private int submit(int slot) {
    return calls.postSharedReceive(srq.address(), request(slot), request(depth()));
  }

  private long request(int slot) {
    return requests.address() + slot * stride;
  }
}
