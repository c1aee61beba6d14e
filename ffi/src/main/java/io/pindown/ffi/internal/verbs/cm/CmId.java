package io.pindown.ffi.internal.verbs.cm;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.pindown.ffi.internal.generated.rdmacm.rdma_addr;
import io.pindown.ffi.internal.generated.rdmacm.rdma_cm_id;
import io.pindown.ffi.internal.generated.rdmacm.rdma_route;
import io.pindown.ffi.internal.generated.rdmacm.rdmacm_h;
import io.pindown.ffi.internal.generated.verbs.ibv_context;
import io.pindown.ffi.internal.generated.verbs.ibv_device;
import io.pindown.spi.ErrnoException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * An {@code rdma_cm_id} and its events. Any thread may use it. A call that fails throws an {@link
 * ErrnoException}, as does any call once it is closed.
 */
public final class CmId implements AutoCloseable {
  /** The most requests that wait for a listener, as in the kernel. More are rejected. */
  static final int BACKLOG = 1024;

  private static final int EBADF = 9;

  private final MemorySegment handle;
  private final Map<Long, CmId> registry;

  /** Held during every native call. On Soft-iWARP, a connect waits for TCP's handshake. */
  private final ReentrantLock inCall = new ReentrantLock();

  /** Guarded by this object's monitor. */
  private final Queue<CmEvent> events = new ArrayDeque<>(2);

  private final CompletableFuture<Void> disconnected = new CompletableFuture<>();
  private volatile boolean closed;

  CmId(MemorySegment handle, Map<Long, CmId> registry) {
    this.handle = handle.reinterpret(rdma_cm_id.sizeof());
    this.registry = registry;
    registry.put(handle.address(), this);
  }

  /** Returns the name of the device that an identifier is bound to, or "" if there is none. */
  static String deviceOf(MemorySegment id) {
    MemorySegment context = rdma_cm_id.verbs(id.reinterpret(rdma_cm_id.sizeof()));
    if (context.address() == 0) {
      return "";
    }
    MemorySegment device = ibv_context.device(context.reinterpret(ibv_context.sizeof()));
    return ibv_device.name(device.reinterpret(ibv_device.sizeof())).getString(0);
  }

  /** Fills in the {@code ibv_qp_attr} for the state that it names, and returns the mask. */
  public int attributes(MemorySegment attr) {
    MemorySegment mask = Arena.ofAuto().allocate(JAVA_INT);
    call("rdma_init_qp_attr", rdmacm_h.rdma_init_qp_attr$address(), attr, mask);
    return mask.get(JAVA_INT, 0);
  }

  InetSocketAddress peerAddress() {
    return ask(() -> SocketAddresses.read(rdma_addr.dst_storage(addresses())));
  }

  /** Runs an action, on any thread, once the connection is known to have ended. */
  public void whenDisconnected(Runnable action) {
    var _ = disconnected.thenRun(action);
  }

  /** Ends the connection or rejects the request, and makes a wait throw. It never waits itself. */
  @Override
  public void close() {
    List<CmEvent> unread;
    synchronized (this) {
      closed = true;
      unread = List.copyOf(events);
      events.clear();
      notifyAll();
    }
    unread.stream().filter(each -> each.request() != null).forEach(each -> each.request().close());
    // Otherwise the thread that is in a call comes here after it.
    if (inCall.tryLock()) {
      try {
        if (registry.remove(handle.address(), this)) {
          // On iWARP, destroying alone would reset the TCP connection, and lose what is on its way.
          var _ = rdmacm_h.rdma_disconnect(handle);
          var _ = rdmacm_h.rdma_destroy_id(handle);
        }
      } finally {
        inCall.unlock();
      }
    }
  }

  /** Closes it, and returns only once the kernel has let go of its queue pair. */
  public void destroy() {
    inCall.lock();
    try {
      close();
    } finally {
      inCall.unlock();
    }
  }

  InetSocketAddress localAddress() {
    return ask(() -> SocketAddresses.read(rdma_addr.src_storage(addresses())));
  }

  String device() {
    return ask(() -> deviceOf(handle));
  }

  /** Calls a function that takes the identifier, and then these arguments. */
  void call(String name, MemorySegment function, Object... arguments) {
    Object[] all = Stream.concat(Stream.of(handle), Stream.of(arguments)).toArray();
    var _ = ask(() -> CmLibrary.call(name, function, all));
  }

  /** Takes an event, unless it is closed or has too many. */
  boolean deliver(CmEvent event) {
    if (event.type() == rdmacm_h.RDMA_CM_EVENT_DISCONNECTED()) {
      disconnected.complete(null);
    }
    synchronized (this) {
      notifyAll();
      return !closed && events.size() < BACKLOG && events.add(event);
    }
  }

  /** Waits for the next event, and throws unless it is of this type. */
  synchronized CmEvent await(int type, long deadline) throws IOException {
    try {
      while (events.isEmpty()) {
        long left = deadline - System.nanoTime();
        if (closed || left <= 0) {
          throw closed ? new ClosedChannelException() : new SocketTimeoutException();
        }
        TimeUnit.NANOSECONDS.timedWait(this, left);
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
    CmEvent event = events.remove();
    if (event.type() != type) {
      throw event.failure();
    }
    return event;
  }

  private <T> T ask(Supplier<T> calls) {
    inCall.lock();
    try {
      if (closed) {
        throw new ErrnoException("a call of rdma_cm", EBADF);
      }
      return calls.get();
    } finally {
      inCall.unlock();
      if (closed) {
        close();
      }
    }
  }

  private MemorySegment addresses() {
    return rdma_route.addr(rdma_cm_id.route(handle));
  }
}
