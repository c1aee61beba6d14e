package io.pindown;

import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * A handle on registered bytes, whether registered directly, cached or pooled. Whoever got it
 * closes it. The methods that give out a key or a new handle throw once it is not {@linkplain
 * #isAlive() alive}, and a closed buffer of a pool refuses its segment and address too.
 *
 * <p>Its remote key opens exactly its bytes, is made when first asked for, and dies when the last
 * handle is closed. A pool or cache with shared keys gives out a larger one instead.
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
   * Returns the address by which peers know the first byte. It may differ from the segment's own,
   * and asking for it may make the remote key.
   */
  long address();

  /** Returns the length in bytes. */
  long length();

  /**
   * Returns the key for local work requests. It goes with the segment's address, or with the IOVA
   * that was asked for.
   */
  long localKey();

  /**
   * Returns the key for peers, as {@link #remote()} does. It has the rights of {@link #access()}.
   */
  long remoteKey();

  /** Returns the rights that the keys carry. */
  Access access();

  /**
   * Returns what a peer needs to reach these bytes. {@link Capabilities#keys()} says what the first
   * call costs.
   *
   * @throws PindownException at a limit, as a registration does, or with {@code UNSUPPORTED} for a
   *     confined arena's memory
   */
  RemoteRegion remote();

  /**
   * Returns false once this handle, the memory's arena or the domain is closed, or the device is
   * lost.
   */
  boolean isAlive();

  /**
   * Returns a view of some of the bytes. It is alive while this region is, shares its key, and
   * closing it does nothing.
   */
  Region slice(long offset, long length);

  /**
   * Returns a second handle, which the caller closes. While it is open the bytes stay registered
   * and no pool reuses them, which transfers on your own queue pairs need. Closing the arena or the
   * domain still revokes the keys.
   */
  Region retain();

  /**
   * Returns the {@code struct ibv_mr*} behind the local key on a verbs device, valid while alive.
   */
  Optional<MemorySegment> nativeHandle();

  /**
   * Closes this handle. The last one ends the remote key. Once the last transfer is done too, the
   * bytes are deregistered, or go back to their cache or pool.
   */
  @Override
  void close();
}
