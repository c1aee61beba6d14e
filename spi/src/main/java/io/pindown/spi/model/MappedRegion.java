package io.pindown.spi.model;

import io.pindown.Access;
import io.pindown.PindownException;
import java.util.function.LongUnaryOperator;

/**
 * A region as an emulator has decoded it from a command.
 *
 * @param domain the protection domain's number
 * @param access the rights
 * @param iova the address of the first byte
 * @param length the number of bytes
 * @param pageSize the device page size
 * @param table the bus address of each device page by its number, as {@link EntryFormat#decode}
 *     gives it
 */
public record MappedRegion(
    int domain, Access access, long iova, long length, long pageSize, LongUnaryOperator table) {
  /** Checks the range and the page size as {@link #entryCount} does. */
  public MappedRegion {
    check(iova, length, pageSize);
  }

  /**
   * Returns how many entries a command with these fields must bring.
   *
   * @throws PindownException {@code DEVICE_ERROR} if the range is empty or wraps, or the page size
   *     is no power of two
   */
  public static long entryCount(long iova, long length, long pageSize) {
    check(iova, length, pageSize);
    return Long.divideUnsigned((iova & (pageSize - 1)) + length - 1, pageSize) + 1;
  }

  private static void check(long iova, long length, long pageSize) {
    if (length <= 0
        || Long.compareUnsigned(iova + length - 1, iova) < 0
        || Long.bitCount(pageSize) != 1) {
      throw EncodedCommand.malformed(
          "there is no region of 0x%x bytes at 0x%x in pages of 0x%x", length, iova, pageSize);
    }
  }
}
