package io.pindown.spi;

import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** A protection domain, as a driver implements it. {@link Driver} gives the threading rules. */
public interface DriverDomain extends AutoCloseable {
  /**
   * Pins the range and gets keys for exactly these bytes and rights. A failure leaves nothing
   * behind. The range may be unmapped, also while this runs: do not touch it from Java.
   *
   * @throws ErrnoException to have the core find the cause by looking at the process
   * @throws io.pindown.PindownException where the driver knows the cause; after a reason that ends
   *     in {@code _LIMIT} the core evicts and tries again
   */
  DriverRegion register(RegionRequest request);

  /**
   * Gets keys for a range of a dma-buf. The request's address is the offset in the dma-buf, and the
   * keys know the range by the request's IOVA. It is called only if {@link
   * io.pindown.Capabilities#dmaBuf()}. The caller may close the descriptor once this returns.
   * Failures are as in {@link #register}.
   */
  default DriverRegion registerDmaBuf(DmaBuf buffer, RegionRequest request) {
    throw new PindownException(Reason.UNSUPPORTED, "This device cannot register a dma-buf.");
  }

  /** Creates a queue, or throws {@code UNSUPPORTED} with what to do instead. */
  DriverQueue newQueue(QueueRequest request);

  /**
   * Gives up what the driver keeps only for later, such as memory windows that are not bound, and
   * returns whether that made room. The core calls it at a limit, if keys are windows.
   */
  default boolean releaseIdle() {
    return false;
  }

  /** Returns the native library's handle for the domain, if there is one. */
  default Optional<MemorySegment> nativeHandle() {
    return Optional.empty();
  }

  @Override
  void close();
}
