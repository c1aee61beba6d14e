package io.pindown.ffi.internal.verbs.window;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.ffi.internal.generated.verbs.ibv_mr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.VerbsOptions.WindowUse;
import io.pindown.ffi.internal.verbs.queue.Loopback;
import io.pindown.ffi.internal.verbs.queue.QueueDomain;
import io.pindown.spi.DriverKey;
import io.pindown.spi.ErrnoException;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;

/**
 * Finds out whether a device honours IOVAs and whether its windows hold their bounds, by writing to
 * a page of its own, in a domain of its own. Flags tell neither: Soft-RoCE's windows open their
 * whole region, and some kernel drivers ignore an IOVA.
 */
public final class KeyTrial {
  /** What was found. */
  public record Result(boolean iovas, boolean windows) {}

  /** What holds if the device cannot be tried, as while its port is down. */
  public static final Result UNTRIED = new Result(true, false);

  /** As high as the core's fresh IOVAs. */
  private static final long IOVA = 0x7e57L << 48;

  // The page's first byte is the source. A window opens the target, and not the byte after it.
  private static final int TARGET = 1;
  private static final int LENGTH = 3;

  private final QueueDomain domain;
  private final MemorySegment page;
  private final long plain;

  private KeyTrial(QueueDomain domain, MemorySegment page, long plain) {
    this.domain = domain;
    this.page = page;
    this.plain = plain;
  }

  /** Tries a device that has reliable connections, and whose events nobody reads yet. */
  public static Result run(DeviceContext device, Function<MemorySegment, QueueDomain> domainOf) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment page = arena.allocate(Libc.pageSize(), Libc.pageSize());
      page.set(JAVA_BYTE, 0, (byte) 1);
      MemorySegment pd = Verbs.allocPd(device.handle());
      try {
        long plain = register(pd, page, page.address(), Access.REMOTE_WRITE.bits());
        try {
          return new KeyTrial(domainOf.apply(pd), page, plain).run();
        } finally {
          var _ = Verbs.deregMr(plain);
        }
      } finally {
        var _ = verbs_h.ibv_dealloc_pd(pd);
      }
    } catch (PindownException | ErrnoException e) {
      System.getLogger("io.pindown").log(Level.DEBUG, "Cannot try the keys of " + device.name(), e);
      return UNTRIED;
    }
  }

  private Result run() {
    boolean iovas = honoursIova();
    // A refusal means something only if an ordinary write lands.
    if (!iovas && !lands(page.address(), TARGET, keyOf(plain))) {
      return UNTRIED;
    }
    boolean wanted = domain.options().windows() != WindowUse.OFF && Windows.exist(domain.device());
    return new Result(iovas, wanted && windowsHold());
  }

  private boolean honoursIova() {
    long mr;
    try {
      mr = register(domain.pd(), page, IOVA, Access.REMOTE_WRITE.bits());
    } catch (ErrnoException e) {
      if (e.errno() == ErrnoException.EINVAL || e.errno() == ErrnoException.EOPNOTSUPP) {
        return false;
      }
      throw e;
    }
    try {
      return lands(IOVA, TARGET, keyOf(mr));
    } finally {
      var _ = Verbs.deregMr(mr);
    }
  }

  private boolean windowsHold() {
    long mr = 0;
    try (Windows windows = new Windows(domain)) {
      int access = Access.LOCAL_WRITE.bits() | verbs_h.IBV_ACCESS_MW_BIND();
      mr = register(domain.pd(), page, page.address(), access);
      DriverKey window =
          windows.grant(mr, page.address() + TARGET, 1, Access.REMOTE_WRITE).orElse(null);
      if (window == null) {
        return false;
      }
      int key = (int) window.remoteKey();
      boolean forced = domain.options().windows() == WindowUse.FORCED;
      boolean exact;
      try {
        exact =
            lands(page.address(), TARGET, key)
                && (forced || !lands(page.address(), TARGET + 1, key));
      } finally {
        window.revoke();
      }
      return exact && !lands(page.address(), TARGET, key);
    } catch (ErrnoException _) {
      return false;
    } finally {
      var _ = mr != 0 && Verbs.deregMr(mr) == 0;
    }
  }

  /**
   * Returns whether a write changes the page, through a key that knows the page by this address.
   */
  private boolean lands(long pageAddress, int offset, int remoteKey) {
    page.set(JAVA_BYTE, offset, (byte) 0);
    try (Loopback loopback = new Loopback(domain)) {
      int localKey = NativeMemory.getInt(plain, ibv_mr.lkey$offset());
      var _ = loopback.writeByte(page.address(), localKey, pageAddress + offset, remoteKey);
    }
    return page.get(JAVA_BYTE, offset) != 0;
  }

  private static long register(MemorySegment pd, MemorySegment page, long iova, int access) {
    return Verbs.regMr(pd, page.address(), LENGTH, iova, access);
  }

  private static int keyOf(long mr) {
    return NativeMemory.getInt(mr, ibv_mr.rkey$offset());
  }
}
