package io.pindown.core.internal.pool;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolStats;
import io.pindown.spi.Sizes;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The failures of a pool's calls. */
final class PoolErrors {
  private PoolErrors() {}

  /**
   * Explains why there was no room for a buffer.
   *
   * @param refusal what stopped the growth, or null if that was {@code maxBytes}
   */
  static PindownException exhausted(
      long length,
      Duration waited,
      SlabSizes sizes,
      BlockAllocator allocator,
      @Nullable PindownException refusal) {
    PoolStats stats = allocator.stats();
    String state =
        "Cannot allocate %s from a pool within %d ms: %d open buffer(s) take %s of its %s, and "
            .formatted(
                Sizes.format(length),
                MILLISECONDS.convert(waited),
                stats.buffers(),
                Sizes.format(stats.usedBytes()),
                Sizes.format(stats.registeredBytes()));
    long free = (refusal == null ? sizes.maxBytes : stats.registeredBytes()) - stats.usedBytes();
    long longestGap = allocator.longestGap();
    String fragmentation =
        free < sizes.blockSize(length)
            ? ""
            : " The cause is fragmentation: %s is free, but the longest free range has %s, and a slab with an open buffer cannot be replaced. Keep long-lived buffers, or those of very different lengths, in a pool of their own."
                .formatted(Sizes.format(free), Sizes.format(longestGap));
    return refusal != null
        ? new PindownException(
            refusal.reason(),
            state + "it cannot grow." + fragmentation + " " + refusal.getMessage(),
            refusal)
        : new PindownException(
            Reason.POOL_EXHAUSTED,
            state
                + "it may not grow past %s.%s Close buffers sooner, or raise PoolOptions.maxBytes or maxWait."
                    .formatted(Sizes.format(sizes.maxBytes), fragmentation));
  }

  static PindownException noKeys(Reason reason, MemorySegment segment, String why) {
    return new PindownException(
        reason,
        "Cannot give the keys of %d bytes at 0x%x: %s"
            .formatted(segment.byteSize(), segment.address(), why));
  }

  /**
   * Explains that a pool is closed.
   *
   * @param operation completes "Cannot ... a closed pool"
   * @param cause the revocation of a slab or the Error that closed it, or null if its owner did
   */
  static PindownException closed(String operation, @Nullable Throwable cause) {
    if (cause instanceof PindownException revoked) {
      return again(revoked);
    }
    String why =
        cause == null
            ? "Keep the pool and its domain open while they are in use."
            : "It was stopped by " + cause + ". Close it, and make a new one.";
    PindownException failure =
        new PindownException(
            Reason.CLOSED, "Cannot %s a closed pool. %s".formatted(operation, why));
    failure.initCause(cause);
    return failure;
  }

  /** Returns an earlier failure as that of the present call. */
  static PindownException again(PindownException earlier) {
    return new PindownException(earlier.reason(), String.valueOf(earlier.getMessage()), earlier);
  }
}
