package io.pindown.spi.model;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;

/**
 * How an adapter encodes rights: one mask for each, or 0 for a right that it does not have.
 *
 * @param localWrite the mask for local write
 * @param remoteWrite the mask for remote write
 * @param remoteRead the mask for remote read
 * @param remoteAtomic the mask for atomic operations
 */
public record AccessBits(long localWrite, long remoteWrite, long remoteRead, long remoteAtomic) {
  /** Returns every right that the adapter has. */
  public Access all() {
    return decode(mask());
  }

  private long mask() {
    return localWrite | remoteWrite | remoteRead | remoteAtomic;
  }

  /**
   * Encodes a set of rights.
   *
   * @throws PindownException {@code UNSUPPORTED} if the adapter lacks one of them
   */
  public long encode(Access access) {
    long bits =
        (access.includes(Access.LOCAL_WRITE) ? localWrite : 0)
            | (access.includes(Access.REMOTE_WRITE) ? remoteWrite : 0)
            | (access.includes(Access.REMOTE_READ) ? remoteRead : 0)
            | (access.includes(Access.REMOTE_ATOMIC) ? remoteAtomic : 0);
    if (!decode(bits).includes(access)) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Cannot grant %s: the adapter has only %s. Ask for fewer rights."
              .formatted(access, all()));
    }
    return bits;
  }

  /**
   * Reads the rights in a word, ignoring its other bits.
   *
   * @throws PindownException {@code DEVICE_ERROR} if a peer may write and the owner may not
   */
  public Access decode(long bits) {
    if ((bits & (remoteWrite | remoteAtomic)) != 0 && (bits & localWrite) == 0) {
      throw EncodedCommand.malformed(
          "the rights 0x%x have remote write or atomic without local write", bits & mask());
    }
    return ifSet(bits & localWrite, Access.LOCAL_WRITE)
        .and(ifSet(bits & remoteWrite, Access.REMOTE_WRITE))
        .and(ifSet(bits & remoteRead, Access.REMOTE_READ))
        .and(ifSet(bits & remoteAtomic, Access.REMOTE_ATOMIC));
  }

  private static Access ifSet(long bit, Access right) {
    return bit != 0 ? right : Access.LOCAL_READ;
  }
}
