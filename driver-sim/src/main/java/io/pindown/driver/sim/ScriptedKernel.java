package io.pindown.driver.sim;

import io.pindown.Capabilities;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The frames of a {@link ScriptedMemory}, which all devices on it share. Its monitor guards them.
 *
 * <p>The program's stores cannot be trapped. So a copy-on-write frame keeps a copy of its bytes,
 * and the write fault is taken late, when the real page is next seen to differ from that copy. From
 * then on the real page stands for the program's new frame, and the copy is all that is left of the
 * old.
 */
final class ScriptedKernel extends Memory {
  /** Whether pinned pages never move. */
  final boolean modern;

  /** By virtual address, the frames of scripted allocations and the pinned ones of other memory. */
  private final NavigableMap<Long, Frame> mapped = new TreeMap<>();

  private long nextFrames = 1L << 45;
  private long pinnedPages;

  ScriptedKernel(boolean modern) {
    super(
        Capabilities.Pinning.SCRIPTED,
        "scripted memory of %s kernel".formatted(modern ? "a modern" : "an old"));
    this.modern = modern;
  }

  /** Returns unused bus addresses, aligned to their length and with no neighbour. */
  synchronized long newFrames(long length) {
    nextFrames = (nextFrames - 2 * length) & -length;
    return nextFrames;
  }

  /** Puts untouched frames under an allocation, in place of any that were there. */
  synchronized void add(PageMap allocation, long pageSize) {
    long address = allocation.address();
    mapped.subMap(address, address + allocation.length()).clear();
    for (Extent extent : allocation.extents()) {
      for (long offset = 0; offset < extent.byteCount(); offset += pageSize, address += pageSize) {
        Frame frame = new Frame(address, (int) pageSize, extent.busAddress() + offset, allocation);
        frame.untouched = true;
        mapped.put(address, frame);
      }
    }
  }

  /** Forgets an allocation. Returns false if its memory is already another's. */
  @SuppressWarnings("ReferenceEquality")
  synchronized boolean remove(PageMap allocation) {
    var frames = mapped.subMap(allocation.address(), allocation.address() + allocation.length());
    return frames.values().removeIf(frame -> frame.allocation == allocation);
  }

  synchronized long pageSizeAt(long address) {
    Map.Entry<Long, Frame> below = mapped.floorEntry(address);
    return below != null && address < below.getValue().end() ? below.getValue().size : PAGE;
  }

  synchronized long pinnedPages() {
    return pinnedPages;
  }

  /** On an old kernel, makes the pinned frames that a child would inherit copy-on-write. */
  synchronized void fork(Set<Long> dontFork) {
    for (Frame frame : mapped.values()) {
      if (!modern && frame.pins > 0 && frame.copy == null && !dontFork.contains(frame.address)) {
        frame.copy = frame.readReal();
      }
    }
  }

  synchronized void breakCopyOnWrite(long address, long length) {
    long first = address & -pageSizeAt(address);
    for (Frame frame : List.copyOf(mapped.subMap(first, address + length).values())) {
      frame.untouched = false;
      takeWriteFault(frame, true);
    }
  }

  @Override
  synchronized Pages pin(long address, long length, boolean writable) {
    AddressSpace.require(address, length, writable);
    Held held = new Held(address, length);
    for (long at = address; at < address + length; ) {
      long size = pageSizeAt(at);
      Frame frame = frameAt(at & -size, modern || (writable && size == PAGE));
      held.frames.put(frame.address, frame);
      frame.pins++;
      at = frame.end();
    }
    pinnedPages += length / PAGE;
    return held;
  }

  /** Returns the frame that a pin gets. An exclusive pin ends copy-on-write. */
  private Frame frameAt(long page, boolean exclusive) {
    takeWriteFault(mappedAt(page), exclusive);
    Frame frame = mappedAt(page);
    if (frame.untouched && !exclusive) {
      MemorySegment zeros = MemorySegment.ofArray(new byte[frame.size]);
      frame.copy = zeros.mismatch(frame.readReal()) < 0 ? zeros : null;
    }
    frame.untouched = false;
    return frame;
  }

  private Frame mappedAt(long page) {
    // Doubling the address leaves a gap between neighbouring pages. The high bit keeps them apart
    // from the addresses that newFrames returns.
    long bus = (2 * page) | (1L << 50);
    return mapped.computeIfAbsent(page, _ -> new Frame(page, (int) PAGE, bus, null));
  }

  /** Moves the program off a copy-on-write frame, if it is about to write or has written. */
  private void takeWriteFault(Frame frame, boolean aboutToWrite) {
    if (frame.copy != null
        && !frame.detached
        && (aboutToWrite || frame.copy.mismatch(frame.readReal()) >= 0)) {
      frame.detached = true;
      Frame next = new Frame(frame.address, frame.size, newFrames(frame.size), frame.allocation);
      mapped.replace(frame.address, frame, next);
    }
  }

  private synchronized void copy(Frame frame, long offset, MemorySegment bytes, Direction way) {
    if (way == Direction.TO_MEMORY) {
      takeWriteFault(frame, false);
    }
    if (frame.copy != null) {
      way.copy(frame.copy.asSlice(offset), bytes);
    }
    if (frame.copy == null || (way == Direction.TO_MEMORY && !frame.detached)) {
      AddressSpace.copy(frame.address + offset, bytes, way);
    }
  }

  private synchronized void unpin(Held held) {
    for (Frame frame : held.frames.values()) {
      if (--frame.pins == 0) {
        frame.untouched = frame.copy != null;
        frame.copy = null;
        if (frame.allocation == null) {
          mapped.remove(frame.address, frame);
        }
      }
    }
    pinnedPages -= held.length / PAGE;
  }

  /** A page of any size. */
  private static final class Frame {
    final long address;
    final int size;
    final long bus;
    final @Nullable PageMap allocation;
    int pins;
    boolean untouched;

    /** The frame's bytes, if it is or was copy-on-write. */
    @Nullable MemorySegment copy;

    /** Whether the program has moved to another frame. */
    boolean detached;

    Frame(long address, int size, long bus, @Nullable PageMap allocation) {
      this.address = address;
      this.size = size;
      this.bus = bus;
      this.allocation = allocation;
    }

    long end() {
      return address + size;
    }

    MemorySegment readReal() {
      MemorySegment bytes = MemorySegment.ofArray(new byte[size]);
      AddressSpace.copy(address, bytes, Direction.FROM_MEMORY);
      return bytes;
    }
  }

  /** The frames under whole base pages. The first and the last may reach beyond those. */
  private final class Held implements Pages {
    final long address;
    final long length;
    final NavigableMap<Long, Frame> frames = new TreeMap<>();

    Held(long address, long length) {
      this.address = address;
      this.length = length;
    }

    @Override
    public Optional<PageMap> layout(RegionRequest request) {
      List<Extent> extents = new ArrayList<>();
      long endOfLast = 0;
      for (Frame frame : frames.values()) {
        long start = Math.max(address, frame.address);
        long count = Math.min(address + length, frame.end()) - start;
        long bus = frame.bus + start - frame.address;
        boolean joins = !extents.isEmpty() && bus == endOfLast;
        long before = joins ? extents.removeLast().byteCount() : 0;
        extents.add(new Extent(bus - before, before + count));
        endOfLast = bus + count;
      }
      boolean huge = frames.values().stream().allMatch(frame -> frame.size > PAGE);
      PageMap layout = PageMap.of(request.address(), request.length(), extents);
      return Optional.of(layout.withHugetlb(huge).withAssumed(true));
    }

    @Override
    public void copy(long offset, MemorySegment burst, Direction direction) {
      for (long done = 0, count; done < burst.byteSize(); done += count) {
        long at = address + offset + done;
        Frame frame = frames.floorEntry(at).getValue();
        count = Math.min(frame.end() - at, burst.byteSize() - done);
        ScriptedKernel.this.copy(frame, at - frame.address, burst.asSlice(done, count), direction);
      }
    }

    @Override
    public void release() {
      unpin(this);
    }
  }
}
