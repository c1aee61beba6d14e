package io.pindown.ffi.internal.verbs.window;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.ffi.internal.generated.verbs.ibv_context;
import io.pindown.ffi.internal.generated.verbs.ibv_context_ops;
import io.pindown.ffi.internal.generated.verbs.ibv_mw;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.queue.Loopback;
import io.pindown.ffi.internal.verbs.queue.QueueDomain;
import io.pindown.spi.DriverKey;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The memory windows of one domain. They are of type 1, which every connection of the domain
 * accepts, and are bound and unbound on a private queue pair. Only allocating one is a system call.
 *
 * <p>A window's key is a fixed index and a tag of 8 bits, which each bind and unbind advances. So
 * after 128 grants its keys would come back. It then <em>rests</em> for 2<sup>20</sup> grants, and
 * stays allocated so that no new window gets its index. A busy domain ends up with about 8,200.
 */
public final class Windows implements AutoCloseable {
  private static final int GRANTS_PER_TURN = 128;
  private static final long REST = 1 << 20;

  /** The most that mlx5 binds. */
  private static final long LONGEST = 1L << 31;

  private final QueueDomain domain;
  private final MemorySegment operations;
  private final ArrayDeque<Window> ready = new ArrayDeque<>();
  private final ArrayDeque<Window> resting = new ArrayDeque<>();

  /** For the index of each window that was freed, the grant from which it may be used again. */
  private final Map<Integer, Long> freed = new HashMap<>();

  private @Nullable Loopback binder;
  private long grants;

  public Windows(QueueDomain domain) {
    this.domain = domain;
    this.operations = ibv_context.ops(domain.device().handle());
  }

  /** Returns whether the provider has the calls. The device's flags cannot be believed. */
  static boolean exist(DeviceContext device) {
    MemorySegment operations = ibv_context.ops(device.handle());
    return ibv_context_ops.alloc_mw(operations).address() != 0
        && ibv_context_ops.bind_mw(operations).address() != 0;
  }

  /**
   * Binds a window to bytes of an {@code ibv_mr}, or returns nothing if that cannot be done now.
   */
  public synchronized Optional<DriverKey> grant(long mr, long address, long length, Access access) {
    grants++;
    Window window = length <= LONGEST && connect() ? next() : null;
    if (window == null) {
      return Optional.empty();
    }
    // Made first, so that a full heap cannot leave a bound window without an owner.
    Grant grant = new Grant(window, mr, address);
    Optional<DriverKey> result = Optional.of(grant);
    if (!bind(window, mr, address, length, access.bits() & ~Access.LOCAL_WRITE.bits())) {
      free(window);
      return Optional.empty();
    }
    grant.key = Integer.toUnsignedLong(ibv_mw.rkey(window.mw));
    return result;
  }

  private synchronized void revoke(Grant grant) {
    Window window = grant.window;
    if (window == null) {
      return;
    }
    // Soft-RoCE's provider reads the region even for no bytes.
    if (!connect() || !bind(window, grant.mr, grant.address, 0, 0)) {
      free(window);
      grant.window = null;
      return;
    }
    grant.window = null;
    if (++window.grants % GRANTS_PER_TURN == 0) {
      window.restsUntil = grants + REST;
      resting.add(window);
    } else {
      ready.push(window);
    }
  }

  private @Nullable Window next() {
    if (!ready.isEmpty()) {
      return ready.pop();
    }
    if (!resting.isEmpty() && resting.element().restsUntil < grants) {
      return resting.remove();
    }
    Window window = allocate();
    if (window != null) {
      window.restsUntil = freed.getOrDefault(window.index(), 0L);
      if (window.restsUntil >= grants) {
        resting.add(window);
        return null;
      }
    }
    return window;
  }

  private @Nullable Window allocate() {
    MemorySegment mw =
        ibv_context_ops.alloc_mw.invoke(
            ibv_context_ops.alloc_mw(operations), domain.pd(), verbs_h.IBV_MW_TYPE_1());
    return mw.address() == 0 ? null : new Window(mw.reinterpret(ibv_mw.sizeof()));
  }

  /** Ends a window and any key that it has, or throws. */
  private void free(Window window) {
    freed.put(window.index(), grants + REST);
    deallocate(window);
  }

  private void deallocate(Window window) {
    int result =
        ibv_context_ops.dealloc_mw.invoke(ibv_context_ops.dealloc_mw(operations), window.mw);
    Verbs.check("ibv_dealloc_mw", domain.device().destroyed(result));
  }

  private boolean connect() {
    try {
      binder = binder != null ? binder : new Loopback(domain);
      return true;
    } catch (PindownException | ErrnoException _) {
      // The port is down, or a limit is reached. A later call tries again.
      return false;
    }
  }

  private boolean bind(Window window, long mr, long address, long length, int access) {
    if (binder != null && binder.bind(window.mw, mr, address, length, access)) {
      return true;
    }
    disconnect();
    return false;
  }

  private void disconnect() {
    Loopback old = binder;
    binder = null;
    if (old != null) {
      old.close();
    }
  }

  /** Frees the windows that are not bound, if the device has no room for one more. */
  public synchronized boolean releaseIdle() {
    if (ready.isEmpty() && resting.isEmpty()) {
      return false;
    }
    Window spare = allocate();
    if (spare != null) {
      // The limit is some other, such as that on pinned memory.
      deallocate(spare);
      return false;
    }
    freeIdle();
    return true;
  }

  private void freeIdle() {
    while (!ready.isEmpty() || !resting.isEmpty()) {
      free(ready.isEmpty() ? resting.remove() : ready.pop());
    }
  }

  /** Frees the windows, whose keys have all been revoked. */
  @Override
  public synchronized void close() {
    disconnect();
    freeIdle();
  }

  private static final class Window {
    final MemorySegment mw;
    int grants;
    long restsUntil;

    Window(MemorySegment mw) {
      this.mw = mw;
    }

    int index() {
      return ibv_mw.rkey(mw) >>> Byte.SIZE;
    }
  }

  private final class Grant implements DriverKey {
    final long mr;
    final long address;
    long key;

    /** Null once the key is revoked. */
    @Nullable Window window;

    Grant(Window window, long mr, long address) {
      this.window = window;
      this.mr = mr;
      this.address = address;
    }

    @Override
    public long remoteKey() {
      return key;
    }

    @Override
    public void revoke() {
      Windows.this.revoke(this);
    }
  }
}
