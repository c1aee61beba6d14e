package io.pindown.spi;

import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.OptionalLong;

/** One registration, as a driver implements it. {@link Driver} gives the threading rules. */
public interface DriverRegion {
  /** Returns the key for local work requests. */
  long localKey();

  /** Returns the key for peers. */
  long remoteKey();

  /**
   * Returns the address by which peers know the first byte, if it is not the one that was
   * requested: 0, say, where keys are addressed by offset. Local work still uses the requested
   * address.
   */
  default OptionalLong remoteAddress() {
    return OptionalLong.empty();
  }

  /** Returns the native library's handle for the registration, if there is one. */
  default Optional<MemorySegment> nativeHandle() {
    return Optional.empty();
  }

  /**
   * Revokes the keys and unpins. On return the device no longer touches the memory, even for
   * transfers in flight. It must not wait for a peer.
   *
   * <p>Anything thrown means that the keys may still work and the pages are still pinned. The core
   * then logs it, keeps the registration counted and its memory reachable, and calls this again: at
   * once after an {@link Error}, and when the memory's arena or the domain closes.
   */
  void deregister();
}
