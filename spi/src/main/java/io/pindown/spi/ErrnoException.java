package io.pindown.spi;

/**
 * A failed system call, for the core to explain. Users see it only as the cause of a {@link
 * io.pindown.PindownException}. The numbers are those of Linux.
 */
public class ErrnoException extends RuntimeException {
  /** Operation not permitted. */
  public static final int EPERM = 1;

  /** Try again. */
  public static final int EAGAIN = 11;

  /** Out of memory, or of some other resource. */
  public static final int ENOMEM = 12;

  /** Bad address. */
  public static final int EFAULT = 14;

  /** Invalid argument. */
  public static final int EINVAL = 22;

  /** Operation not supported. */
  public static final int EOPNOTSUPP = 95;

  /** Address family not supported. */
  public static final int EAFNOSUPPORT = 97;

  /** Address already in use. */
  public static final int EADDRINUSE = 98;

  /** Address not available. */
  public static final int EADDRNOTAVAIL = 99;

  private static final long serialVersionUID = 1L;

  /** The function that failed. */
  private final String call;

  /** Its error number. */
  private final int errno;

  /** Records that a function, such as {@code ibv_reg_mr}, failed with this error number. */
  public ErrnoException(String call, int errno) {
    super(call + " failed with " + name(errno));
    this.call = call;
    this.errno = errno;
  }

  /** Returns the function that failed. */
  public final String call() {
    return call;
  }

  /** Returns the error number. */
  public final int errno() {
    return errno;
  }

  /** Returns the name of an error number, such as {@code EINVAL}. */
  public static String name(int errno) {
    return switch (errno) {
      case EPERM -> "EPERM";
      case 2 -> "ENOENT";
      case 5 -> "EIO";
      case 9 -> "EBADF";
      case EAGAIN -> "EAGAIN";
      case ENOMEM -> "ENOMEM";
      case 13 -> "EACCES";
      case EFAULT -> "EFAULT";
      case 16 -> "EBUSY";
      case 19 -> "ENODEV";
      case EINVAL -> "EINVAL";
      case 24 -> "EMFILE";
      case 28 -> "ENOSPC";
      case 38 -> "ENOSYS";
      case 93 -> "EPROTONOSUPPORT";
      case EOPNOTSUPP -> "EOPNOTSUPP";
      case EAFNOSUPPORT -> "EAFNOSUPPORT";
      case EADDRINUSE -> "EADDRINUSE";
      case EADDRNOTAVAIL -> "EADDRNOTAVAIL";
      case 101 -> "ENETUNREACH";
      case 104 -> "ECONNRESET";
      case 110 -> "ETIMEDOUT";
      case 111 -> "ECONNREFUSED";
      case 113 -> "EHOSTUNREACH";
      default -> "errno " + errno;
    };
  }
}
