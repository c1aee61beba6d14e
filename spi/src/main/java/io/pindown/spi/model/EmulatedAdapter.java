package io.pindown.spi.model;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;

/**
 * A running instance of a model: the driver's encoder, joined to an emulator that sees only the
 * encoded bytes. The simulator calls it from one thread at a time. Vendors implement it.
 */
public interface EmulatedAdapter {
  /**
   * Encodes the table and commands and hands them to the emulator. A failure changes nothing.
   *
   * @param domain the protection domain's number, from 1 to 65,535
   * @throws io.pindown.PindownException {@code KEY_LIMIT} or {@code TABLE_LIMIT} when full
   */
  Keys map(int domain, PageMap pages, Access access);

  /** Revokes keys that {@link #map} gave, and frees their table. */
  void unmap(Keys keys);

  /**
   * Checks key, domain, right and the bounds of the whole range, then looks its first byte up.
   *
   * @return the bus range from that byte to the end of its device page or of the range
   * @throws io.pindown.PindownException {@code ACCESS_DENIED} if a check fails
   */
  Extent translate(int domain, long key, Use use, long iova, long length);

  /**
   * The keys of one registration.
   *
   * @param local the key for local work requests
   * @param remote the key for peers
   */
  record Keys(long local, long remote) {}

  /** What a key is used for. A local use presents the local key, a remote use the remote one. */
  enum Use {
    /** The source of a send or write. */
    LOCAL_READ,
    /** The target of a read or receive. */
    LOCAL_WRITE,
    /** A peer's read. */
    REMOTE_READ,
    /** A peer's write. */
    REMOTE_WRITE,
    /** A peer's atomic operation. */
    REMOTE_ATOMIC;

    /** Returns the right that this use needs. */
    public Access right() {
      return switch (this) {
        case LOCAL_READ -> Access.LOCAL_READ;
        case LOCAL_WRITE -> Access.LOCAL_WRITE;
        case REMOTE_READ -> Access.REMOTE_READ;
        case REMOTE_WRITE -> Access.REMOTE_WRITE;
        case REMOTE_ATOMIC -> Access.REMOTE_ATOMIC;
      };
    }
  }
}
