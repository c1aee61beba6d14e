package io.pindown;

import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * A handle on registered bytes, whether registered directly, cached or pooled. Whoever got it
 * closes it. The methods that give out a key or a new handle throw once it is not {@linkplain
 * #isAlive() alive}, and a closed buffer of a pool refuses its segment and address too.
 *
 * <p>A cached or pooled region shares the key of a larger registration, and that key outlives the
 * region's {@code close}, so it is for trusted peers. Use {@link Domain#register} for exact bounds
 * and revocation.
 *
 * <p>Only mocks implement this: an {@link Endpoint} takes no region that Pindown did not make.
 */
public interface Region extends AutoCloseable {
  /**
   * Returns the bytes.
   *
   * @throws PindownException with {@code UNSUPPORTED} for a dma-buf, which has no segment
   */
  MemorySegment segment();

  /**
   * Returns the address by which peers know the first byte. It is the segment's own address, except
   * with an IOVA, for a dma-buf (where it is the offset), and on devices that address a
   * registration by offset.
   */
  long address();

  /** Returns the length in bytes. */
  long length();

  /** Returns the key for local work requests. */
  long localKey();

  /** Returns the key for peers. It gives them only the rights of {@link #access()}. */
  long remoteKey();

  /** Returns the rights that the keys carry. */
  Access access();

  /** Returns what a peer needs to reach these bytes. */
  RemoteRegion remote();

  /**
   * Returns false once this handle, the memory's arena or the domain is closed, or the device is
   * lost.
   */
  boolean isAlive();

  /**
   * Returns a view of some of the bytes. It is alive while this region is, and closing it does
   * nothing.
   */
  Region slice(long offset, long length);

  /**
   * Returns a second handle, which the caller closes. While it is open the bytes stay registered
   * and no pool reuses them, which transfers on your own queue pairs need. Closing the arena or the
   * domain still revokes the keys.
   */
  Region retain();

  /** Returns the {@code struct ibv_mr*} behind the keys on a verbs device, valid while alive. */
  Optional<MemorySegment> nativeHandle();

  /**
   * Closes this handle. When the last handle is closed and the last transfer is done, the bytes are
   * deregistered, or go back to their cache or pool.
   */
  @Override
  void close();
}
