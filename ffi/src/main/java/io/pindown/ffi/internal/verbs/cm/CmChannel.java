package io.pindown.ffi.internal.verbs.cm;

import static java.lang.foreign.ValueLayout.ADDRESS;

import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.rdmacm.rdma_cm_event;
import io.pindown.ffi.internal.generated.rdmacm.rdma_event_channel;
import io.pindown.ffi.internal.generated.rdmacm.rdmacm_h;
import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.Poller;
import io.pindown.spi.ErrnoException;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** An {@code rdma_event_channel}, and the thread that hands its events to their identifiers. */
final class CmChannel {
  private final DeviceContext device;
  private final Poller poller = new Poller();
  private final MemorySegment channel;
  private final Map<Long, CmId> ids = new ConcurrentHashMap<>();
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();
  private volatile boolean closed;

  CmChannel(DeviceContext device) {
    this.device = device;
    try {
      channel =
          Downcalls.create(
              "rdma_create_event_channel", rdmacm_h.rdma_create_event_channel$address());
    } catch (ErrnoException e) {
      poller.close();
      throw Verbs.failure(
          Reason.UNAVAILABLE,
          "use rdma_cm on " + device.name(),
          e,
          "It needs the kernel module rdma_ucm, and this user must be able to read and write /dev/infiniband/rdma_cm.");
    }
    try {
      Thread.ofPlatform()
          .daemon()
          .inheritInheritableThreadLocals(false)
          .name("pindown-cm-" + device.name())
          .start(this::run);
    } catch (RuntimeException | Error e) {
      stopped.complete(null);
      close();
      throw e;
    }
  }

  CmId newId() {
    MemorySegment id = Arena.ofAuto().allocate(ADDRESS);
    MemorySegment create = rdmacm_h.rdma_create_id$address();
    CmLibrary.call("rdma_create_id", create, channel, id, 0, rdmacm_h.RDMA_PS_TCP());
    return new CmId(id.get(ADDRESS, 0), ids);
  }

  /** Stops the thread, and destroys the identifiers that are left. */
  void close() {
    closed = true;
    poller.wakeUp();
    stopped.join();
    ids.values().forEach(CmId::destroy);
    rdmacm_h.rdma_destroy_event_channel(channel);
    poller.close();
  }

  private void run() {
    try (Arena arena = Arena.ofConfined()) {
      int fd = Poller.nonBlocking(rdma_event_channel.fd(channel));
      MemorySegment next = arena.allocate(ADDRESS);
      while (!closed) {
        try {
          poller.await(-1, fd, Poller.NONE);
          if (rdmacm_h.rdma_get_cm_event(channel, next) == 0) {
            dispatch(next.get(ADDRESS, 0).reinterpret(rdma_cm_event.sizeof()));
          }
        } catch (RuntimeException | OutOfMemoryError e) {
          System.getLogger("io.pindown").log(Level.WARNING, "An event of rdma_cm was lost.", e);
        }
      }
    } finally {
      stopped.complete(null);
    }
  }

  private void dispatch(MemorySegment event) {
    boolean isRequest = rdma_cm_event.event(event) == rdmacm_h.RDMA_CM_EVENT_CONNECT_REQUEST();
    CmId target;
    CmEvent copy;
    boolean removed;
    try {
      // Until the event is acknowledged, its identifier cannot be destroyed and its address reused.
      MemorySegment id = rdma_cm_event.id(event);
      target = ids.get((isRequest ? rdma_cm_event.listen_id(event) : id).address());
      copy = CmEvent.copyOf(event, isRequest ? new CmId(id, ids) : null);
      removed =
          copy.type() == rdmacm_h.RDMA_CM_EVENT_DEVICE_REMOVAL()
              && CmId.deviceOf(id).equals(device.name());
    } finally {
      var _ = rdmacm_h.rdma_ack_cm_event(event);
    }
    if (removed) {
      device.events().deviceLost();
    }
    if ((target == null || !target.deliver(copy)) && copy.request() != null) {
      copy.request().close();
    }
  }
}
