package io.pindown.ffi.internal.os;

import io.pindown.spi.ErrnoException;

/**
 * A failed call of io_uring, through which the simulator pins. Its error numbers have other causes
 * than those of an adapter: it has no translation table to fill, for one.
 */
public final class IoUringException extends ErrnoException {
  private static final long serialVersionUID = 1L;

  /** Records that a call failed with this error number. */
  public IoUringException(String call, int errno) {
    super(call, errno);
  }
}
