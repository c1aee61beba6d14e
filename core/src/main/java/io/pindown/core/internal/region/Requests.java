package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.RegisterOptions;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.Sizes;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Validates requests to register, so that no driver has to. */
public final class Requests {
  private Requests() {}

  /**
   * Returns the request for a whole segment, if the device can be asked for it.
   *
   * @param sharedKeys whether peers are to get the registration's own key
   */
  static RegionRequest validate(
      DeviceState device,
      MemorySegment segment,
      Access access,
      RegisterOptions options,
      boolean sharedKeys) {
    Objects.requireNonNull(access, "access");
    Objects.requireNonNull(options, "options");
    requireUsable("register", segment);
    long address = segment.address();
    if (options.freshIova() && device.capabilities.iovas()) {
      options =
          options.withIova(FreshIovas.PROCESS.next(address, segment.byteSize(), device.pageSize));
    }
    boolean inArena = ArenaWatch.isWatchable(segment.scope()) && !segment.isMapped();
    RegionRequest request =
        new RegionRequest(address, segment.byteSize(), access, options, Access.LOCAL_READ, inArena);
    if (segment.isReadOnly() && access.includes(Access.LOCAL_WRITE)) {
      throw refusal(
          Reason.READ_ONLY,
          request,
          "the segment is read-only. Ask for LOCAL_READ or REMOTE_READ, or map it writable.");
    }
    if (sharedKeys && access.isRemote() && ArenaWatch.isConfined(segment.scope())) {
      throw confinedKey(request);
    }
    checkAddresses(request, device.pageSize);
    checkDevice(request, request, device);
    return sharedKeys ? request : withKeysApart(request);
  }

  /** Returns the request for a dma-buf's range, whose address is its offset. */
  static RegionRequest validate(DeviceState device, DmaBuf buffer, Access access) {
    String what = describe(buffer, Objects.requireNonNull(access, "access"));
    if (!device.capabilities.dmaBuf()) {
      throw refusal(
          Reason.UNSUPPORTED,
          what,
          device.name
              + " cannot register a dma-buf, because its driver or the installed library has no such call. Copy through memory from a pool.");
    }
    RegionRequest request =
        new RegionRequest(buffer.offset(), buffer.length(), access, RegisterOptions.defaults());
    checkDevice(request, what, device);
    return withKeysApart(request);
  }

  /** Moves the remote rights from the registration to the keys that are made for its regions. */
  private static RegionRequest withKeysApart(RegionRequest request) {
    Access all = request.access();
    Access local = all.includes(Access.LOCAL_WRITE) ? Access.LOCAL_WRITE : Access.LOCAL_READ;
    return all.isRemote()
        ? new RegionRequest(
            request.address(), request.length(), local, request.options(), all, request.inArena())
        : request;
  }

  static PindownException confinedKey(RegionRequest request) {
    return refusal(
        Reason.UNSUPPORTED,
        "make a remote key for",
        request,
        "a confined arena may free its memory before the key can be revoked. Use Arena.ofShared(), or a pool.");
  }

  static String describe(RegionRequest request, @Nullable DmaBuf buffer) {
    return buffer == null
        ? request.toString()
        : describe(buffer, request.access().and(request.keyAccess()));
  }

  private static String describe(DmaBuf buffer, Access access) {
    return "%s at offset %d of the dma-buf with descriptor %d for %s"
        .formatted(Sizes.format(buffer.length()), buffer.offset(), buffer.fd(), access);
  }

  /** Checks that a segment is native memory that this thread may use now. */
  public static void requireUsable(String verb, MemorySegment segment) {
    if (!segment.isNative()) {
      throw refusal(
          Reason.INVALID_ARGUMENT,
          verb,
          "a heap segment of " + Sizes.format(segment.byteSize()),
          "the garbage collector moves it. Allocate from an Arena, or use a direct ByteBuffer.");
    }
    if (segment.byteSize() == 0) {
      throw refusal(
          Reason.INVALID_ARGUMENT,
          verb,
          "an empty segment at 0x%x".formatted(segment.address()),
          "a region has at least one byte. Give a raw address its size with reinterpret, and check a buffer's position and limit.");
    }
    if (!segment.scope().isAlive()) {
      throw refusal(
          Reason.ARENA_CLOSED,
          verb,
          rangeOf(segment),
          "its arena is closed. Keep the arena open while the memory is in use.");
    }
    if (!segment.isAccessibleBy(Thread.currentThread())) {
      throw refusal(
          Reason.WRONG_THREAD,
          verb,
          rangeOf(segment),
          "its arena is confined to another thread. Call from that thread, or use Arena.ofShared().");
    }
  }

  /** Returns the failure of a registration; {@code why} gives the cause and the remedy. */
  public static PindownException refusal(Reason reason, Object what, String why) {
    return refusal(reason, "register", what, why);
  }

  private static PindownException refusal(Reason reason, String verb, Object what, String why) {
    return new PindownException(reason, "Cannot " + verb + " " + what + ": " + why);
  }

  private static String rangeOf(MemorySegment segment) {
    return "%s at 0x%x".formatted(Sizes.format(segment.byteSize()), segment.address());
  }

  private static void checkAddresses(RegionRequest request, long pageSize) {
    long mask = pageSize - 1;
    long pagesEnd = ((request.address() + request.length() - 1) | mask) + 1;
    if (Long.compareUnsigned(pagesEnd, request.address()) <= 0) {
      throw refusal(
          Reason.INVALID_ARGUMENT,
          request,
          "the range wraps past the end of the address space. Check the address and length.");
    }
    // No process has memory in the upper half, so the core may compare addresses as signed.
    if (request.address() < 0 || pagesEnd < 0) {
      throw refusal(
          Reason.UNMAPPED,
          request,
          "the range is not mapped, being outside any process's memory. Check the address and length.");
    }
    long iova = request.iova();
    if (Long.compareUnsigned(iova + request.length() - 1, iova) < 0) {
      throw refusal(
          Reason.INVALID_ARGUMENT,
          request,
          "at IOVA 0x%x it wraps past the end of the address space. Choose a lower IOVA."
              .formatted(iova));
    }
    if (((iova ^ request.address()) & mask) != 0) {
      throw refusal(
          Reason.INVALID_ARGUMENT,
          request,
          "IOVA 0x%x has another offset in its page than the memory. Choose a multiple of %d plus %d."
              .formatted(iova, pageSize, request.address() & mask));
    }
  }

  private static void checkDevice(RegionRequest request, Object what, DeviceState device) {
    Capabilities limits = device.capabilities;
    if (!limits.access().includes(request.access())) {
      throw refusal(
          Reason.UNSUPPORTED,
          what,
          "%s grants at most %s. Ask for fewer rights.".formatted(device.name, limits.access()));
    }
    if (request.length() > limits.maxRegionLength()) {
      throw refusal(
          Reason.TOO_LARGE,
          what,
          "the largest region of %s is %s. Register it in slices."
              .formatted(device.name, Sizes.format(limits.maxRegionLength())));
    }
    if (request.iova() != request.address() && !limits.iovas()) {
      throw refusal(
          Reason.UNSUPPORTED, what, device.name + " takes no IOVA. Leave that option off.");
    }
    if (request.options().onDemandPaging() && !limits.onDemandPaging()) {
      throw refusal(
          Reason.UNSUPPORTED,
          what,
          device.name + " has no on-demand paging. Leave that option off.");
    }
  }
}
