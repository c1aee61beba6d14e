package io.pindown.ffi.internal.verbs.cm;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.libc.libc_h;
import io.pindown.ffi.internal.generated.libc.pollfd;
import io.pindown.ffi.internal.generated.rdmacm.rdma_cm_event;
import io.pindown.ffi.internal.generated.rdmacm.rdma_event_channel;
import io.pindown.ffi.internal.generated.rdmacm.rdmacm_h;
import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.DeviceEvents;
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
  private final MemorySegment channel;
  private final int stopFd;
  private final Map<Long, CmId> ids = new ConcurrentHashMap<>();
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();

  CmChannel(DeviceContext device) {
    this.device = device;
    try {
      channel =
          Downcalls.create(
                  "rdma_create_event_channel", rdmacm_h.rdma_create_event_channel$address())
              .reinterpret(rdma_event_channel.sizeof());
    } catch (ErrnoException e) {
      throw Verbs.failure(
          Reason.UNAVAILABLE,
          "use rdma_cm on " + device.name(),
          e,
          "It needs the kernel module rdma_ucm, and this user must be able to read and write /dev/infiniband/rdma_cm.");
    }
    int fd = -1;
    try {
      stopFd = fd = DeviceEvents.newEventFd();
      Thread.ofPlatform()
          .daemon()
          .inheritInheritableThreadLocals(false)
          .name("pindown-cm-" + device.name())
          .start(this::run);
    } catch (RuntimeException | Error e) {
      Libc.close(fd);
      rdmacm_h.rdma_destroy_event_channel(channel);
      throw e;
    }
  }

  CmId newId() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment id = arena.allocate(ADDRESS);
      CmCall.CREATE_ID.run(channel, id, MemorySegment.NULL, rdmacm_h.RDMA_PS_TCP());
      return add(id.get(ADDRESS, 0));
    }
  }

  /** Stops the thread, and destroys the identifiers that are left. */
  void close() {
    try (Arena arena = Arena.ofConfined()) {
      var _ = libc_h.write(stopFd, arena.allocateFrom(JAVA_LONG, 1), Long.BYTES);
    }
    stopped.join();
    ids.values().forEach(CmId::destroy);
    rdmacm_h.rdma_destroy_event_channel(channel);
    Libc.close(stopFd);
  }

  private CmId add(MemorySegment handle) {
    CmId id = new CmId(handle, ids);
    ids.put(handle.address(), id);
    return id;
  }

  private void run() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment watched = pollfd.allocateArray(2, arena);
      MemorySegment stop = DeviceEvents.watchFd(watched, 0, stopFd);
      DeviceEvents.watchFd(watched, 1, DeviceEvents.nonBlocking(rdma_event_channel.fd(channel)));
      MemorySegment next = arena.allocate(ADDRESS);
      while (libc_h.poll(watched, 2, -1) < 0 || pollfd.revents(stop) == 0) {
        try {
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
      copy = CmEvent.copyOf(event, isRequest ? add(id) : null);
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
