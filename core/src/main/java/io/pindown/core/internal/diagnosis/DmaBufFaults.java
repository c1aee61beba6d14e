package io.pindown.core.internal.diagnosis;

import io.pindown.DmaBuf;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Sizes;
import java.util.List;

/** What can be wrong with a dma-buf, as far as the kernel's description of its descriptor tells. */
final class DmaBufFaults {
  private static final int EBADF = 9;
  private static final int ENOSYS = 38;
  private static final int EPROTONOSUPPORT = 93;

  private DmaBufFaults() {}

  static void check(FailedCall call, DmaBuf buffer) {
    int errno = call.cause().errno();
    if (errno == ErrnoException.EOPNOTSUPP || errno == EPROTONOSUPPORT || errno == ENOSYS) {
      throw call.remedy(
          Reason.UNSUPPORTED,
          "The device's kernel driver cannot register a dma-buf, or the exporter cannot share this"
              + " one with it. That needs Linux 5.12 and an adapter such as ConnectX or EFA;"
              + " otherwise copy through memory from a pool.");
    }
    if (errno == EBADF || errno == ErrnoException.EINVAL || errno == ErrnoException.EFAULT) {
      throw call.because(Reason.INVALID_ARGUMENT, "%s", badArgument(call.cause(), buffer));
    }
  }

  private static String badArgument(ErrnoException failure, DmaBuf buffer) {
    List<String> description = Proc.lines("/proc/self/fdinfo/" + buffer.fd());
    if (description.isEmpty()) {
      return "the descriptor is not open. Keep it open until register has returned.";
    }
    if (Proc.field(description, "exp_name").isEmpty()) {
      return "the descriptor is not a dma-buf. Pass the one that the GPU's driver exported.";
    }
    long size = Proc.amount(description, "size").orElse(Long.MAX_VALUE);
    if (buffer.offset() + buffer.length() > size) {
      return "the dma-buf has only %s. The offset counts from its start, not from a GPU address."
          .formatted(Sizes.format(size));
    }
    return failure.getMessage()
        + ". The device or the exporter refuses this range or these rights; dmesg may say more.";
  }
}
