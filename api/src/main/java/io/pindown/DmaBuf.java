package io.pindown;

/**
 * A range of a Linux dma-buf, the handle by which a GPU or another device shares its memory.
 * Immutable. The caller keeps owning the file descriptor. It must be open while {@link
 * Domain#register(DmaBuf, Access)} runs, and may be closed afterwards.
 */
public final class DmaBuf extends Value<DmaBuf> {
  private final int fd;
  private final long offset;
  private final long length;

  private DmaBuf(int fd, long offset, long length) {
    this.fd = fd;
    this.offset = offset;
    this.length = length;
  }

  /** Names {@code length} bytes from {@code offset} on, in the dma-buf with this descriptor. */
  public static DmaBuf of(int fd, long offset, long length) {
    Checks.within("The file descriptor of a dma-buf", fd, 0, Integer.MAX_VALUE);
    Checks.positive("The length of a dma-buf", length);
    if (offset < 0 || offset > Long.MAX_VALUE - length) {
      throw Checks.invalid("A dma-buf has no %d bytes at offset %d.".formatted(length, offset));
    }
    return new DmaBuf(fd, offset, length);
  }

  /** Returns the file descriptor. */
  public int fd() {
    return fd;
  }

  /** Returns where the range starts in the dma-buf. */
  public long offset() {
    return offset;
  }

  /** Returns the length of the range in bytes. */
  public long length() {
    return length;
  }

  @Override
  public String toString() {
    return "DmaBuf[fd %d, %d+%d]".formatted(fd, offset, length);
  }
}
