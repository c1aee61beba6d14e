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
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Finds out how a device's keys behave, on a page and in a domain that nothing else uses. Flags do
 * not tell: Soft-RoCE's windows open their whole region, and some kernel drivers ignore an IOVA.
 */
public final class KeyTrial {
  /** Whether the device honours IOVAs, and whether its windows hold their bounds. */
  public record Result(boolean iovas, boolean windows) {}

  /** What holds if the device cannot be tried, as while its port is down. */
  public static final Result UNTRIED = new Result(true, false);

  /** As high as the core's fresh IOVAs. */
  private static final long IOVA = 0x7e57L << 48;

  // The page's first byte is the source. A window opens the target, and not the byte after it.
  private static final int TARGET = 1;
  private static final int LENGTH = 3;

  private final MemorySegment page = Arena.ofAuto().allocate(Libc.pageSize(), Libc.pageSize());
  private final List<Long> regions = new ArrayList<>();
  private final MemorySegment pd;

  private KeyTrial(DeviceContext device) {
    page.set(JAVA_BYTE, 0, (byte) 1);
    pd = Verbs.allocPd(device.handle());
  }

  /** Tries a device that has reliable connections, and whose events nobody reads yet. */
  public static Result run(DeviceContext device, Function<MemorySegment, QueueDomain> domainOf) {
    return attempt(device, trial -> trial.run(domainOf.apply(trial.pd))).orElse(UNTRIED);
  }

  /** Returns whether the device refuses a right. Any other failure shows nothing. */
  public static boolean refuses(DeviceContext device, Access right) {
    return attempt(
            device,
            trial ->
                trial.register(trial.page.address(), right.bits(), ErrnoException.EOPNOTSUPP) == 0)
        .orElse(false);
  }

  private static <T> Optional<T> attempt(DeviceContext device, Function<KeyTrial, T> steps) {
    try {
      KeyTrial trial = new KeyTrial(device);
      try {
        return Optional.of(steps.apply(trial));
      } finally {
        trial.regions.forEach(Verbs::deregMr);
        var _ = verbs_h.ibv_dealloc_pd(trial.pd);
      }
    } catch (PindownException | ErrnoException e) {
      System.getLogger("io.pindown").log(Level.DEBUG, "Cannot try the keys of " + device.name(), e);
      return Optional.empty();
    }
  }

  private Result run(QueueDomain domain) {
    int writable = Access.REMOTE_WRITE.bits();
    long plain = register(page.address(), writable);
    long high = register(IOVA, writable, ErrnoException.EINVAL, ErrnoException.EOPNOTSUPP);
    boolean iovas = high != 0 && lands(domain, IOVA, TARGET, keyOf(high));
    // A refusal means something only if an ordinary write lands.
    if (!iovas && !lands(domain, page.address(), TARGET, keyOf(plain))) {
      return UNTRIED;
    }
    boolean wanted = domain.options().windows() != WindowUse.OFF && Windows.exist(domain.device());
    return new Result(iovas, wanted && windowsHold(domain));
  }

  private boolean windowsHold(QueueDomain domain) {
    long start = page.address();
    try (Windows windows = new Windows(domain)) {
      long mr = register(start, Access.LOCAL_WRITE.bits() | verbs_h.IBV_ACCESS_MW_BIND());
      DriverKey window = windows.grant(mr, start + TARGET, 1, Access.REMOTE_WRITE).orElse(null);
      if (window == null) {
        return false;
      }
      int key = (int) window.remoteKey();
      boolean forced = domain.options().windows() == WindowUse.FORCED;
      boolean exact;
      try {
        exact =
            lands(domain, start, TARGET, key) && (forced || !lands(domain, start, TARGET + 1, key));
      } finally {
        window.revoke();
      }
      return exact && !lands(domain, start, TARGET, key);
    } catch (ErrnoException _) {
      return false;
    }
  }

  /** Returns whether a write changes the page, through a key that knows it by this address. */
  private boolean lands(QueueDomain domain, long pageAddress, int offset, int remoteKey) {
    page.set(JAVA_BYTE, offset, (byte) 0);
    try (Loopback loopback = new Loopback(domain)) {
      int localKey = NativeMemory.getInt(regions.getFirst(), ibv_mr.lkey$offset());
      var _ = loopback.writeByte(page.address(), localKey, pageAddress + offset, remoteKey);
    }
    return page.get(JAVA_BYTE, offset) != 0;
  }

  /** Returns an {@code ibv_mr*} that lasts for the trial, or 0 at one of the refusals. */
  private long register(long iova, int access, int... refusals) {
    try {
      regions.add(Verbs.regMr(pd, page.address(), LENGTH, iova, access));
      return regions.getLast();
    } catch (ErrnoException e) {
      if (IntStream.of(refusals).noneMatch(errno -> errno == e.errno())) {
        throw e;
      }
      return 0;
    }
  }

  private static int keyOf(long mr) {
    return NativeMemory.getInt(mr, ibv_mr.rkey$offset());
  }
}
