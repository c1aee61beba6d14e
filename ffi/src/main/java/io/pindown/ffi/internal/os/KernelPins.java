package io.pindown.ffi.internal.os;

import io.pindown.spi.ErrnoException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Real long-term page pins with no RDMA device: io_uring's fixed buffers, which the kernel takes as
 * it does for an adapter. Bytes pass through a staging file, so the kernel does every copy and a
 * bad address is an {@link ErrnoException}, never a fault. Any thread may call it until it is
 * closed.
 */
public final class KernelPins implements AutoCloseable {
  /** The most bytes that one call copies. */
  public static final int MAX_COPY = 256 * 1024;

  /** Most kernels limit a fixed buffer to this. */
  private static final long MAX_PIECE = 1L << 30;

  private final long pieceLength;
  private final ArrayList<IoUring> rings = new ArrayList<>();

  /** Bit n is slot {@code n % SLOTS} of ring {@code n / SLOTS}. */
  private final BitSet taken = new BitSet();

  private final HostDmaBuf staging = HostDmaBuf.memfd("pindown-staging", MAX_COPY);

  /** Sets up the first ring. {@link Libc#unavailable()} must be empty. */
  public KernelPins() {
    this(MAX_PIECE);
  }

  KernelPins(long pieceLength) {
    this.pieceLength = pieceLength;
    try {
      rings.add(new IoUring());
    } catch (Throwable e) {
      close();
      throw e;
    }
  }

  /** Pins whole pages for writing, or none of them. Read-only memory is {@code EFAULT}. */
  public synchronized Pin pin(long address, long length) {
    // Grown as pieces succeed: the length is not yet known to be mapped, and may be absurd.
    List<Integer> slots = new ArrayList<>(1);
    Pin pin = new Pin(address, slots);
    try {
      for (long done = 0; done < length; done += Math.min(pieceLength, length - done)) {
        int slot = taken.nextClearBit(0);
        if (slot / IoUring.SLOTS == rings.size()) {
          rings.ensureCapacity(rings.size() + 1);
          rings.add(new IoUring());
        }
        // Noted before it is filled, since noting it may fail for lack of heap.
        slots.add(slot);
        taken.set(slot);
        ring(slot)
            .setBuffer(slot % IoUring.SLOTS, address + done, Math.min(pieceLength, length - done));
      }
    } catch (Throwable e) {
      pin.release();
      throw e;
    }
    return pin;
  }

  /** Pins nothing: copies reach whatever is mapped at the address by then. */
  public Pin unpinned(long address) {
    return new Pin(address, null);
  }

  @Override
  public synchronized void close() {
    rings.forEach(IoUring::close);
    staging.close();
  }

  private IoUring ring(int slot) {
    return rings.get(slot / IoUring.SLOTS);
  }

  /** Pinned pages. They stay the same pages when their addresses are unmapped or mapped anew. */
  public final class Pin {
    private final long address;
    private final @Nullable List<Integer> slots;

    private Pin(long address, @Nullable List<Integer> slots) {
      this.address = address;
      this.slots = slots;
    }

    /** Fills the target from the pages. */
    public void read(long offset, MemorySegment target) {
      synchronized (KernelPins.this) {
        stage(true, offset, target.byteSize());
        MemorySegment.copy(staging.bytes(), 0, target, 0, target.byteSize());
      }
    }

    /** Writes the source to the pages. */
    public void write(long offset, MemorySegment source) {
      synchronized (KernelPins.this) {
        staging.bytes().copyFrom(source);
        stage(false, offset, source.byteSize());
      }
    }

    /** Unpins. After a failure it may be called again. */
    public void release() {
      synchronized (KernelPins.this) {
        while (slots != null && !slots.isEmpty()) {
          int slot = slots.getLast();
          ring(slot).setBuffer(slot % IoUring.SLOTS, 0, 0);
          taken.clear(slot);
          slots.removeLast();
        }
      }
    }

    private void stage(boolean toFile, long offset, long length) {
      for (long done = 0; done < length; ) {
        long count = copySome(toFile, offset + done, length - done, done);
        if (count == 0) {
          throw new ErrnoException("a copy through the staging file", ErrnoException.EFAULT);
        }
        done += count;
      }
    }

    private long copySome(boolean toFile, long offset, long rest, long inFile) {
      int file = staging.fd();
      long at = address + offset;
      if (slots == null) {
        return toFile ? Libc.pwrite(file, at, rest, inFile) : Libc.pread(file, at, rest, inFile);
      }
      int slot = slots.get((int) (offset / pieceLength));
      int length = (int) Math.min(rest, pieceLength - offset % pieceLength);
      return ring(slot).copy(toFile, slot % IoUring.SLOTS, at, length, file, inFile);
    }
  }
}
