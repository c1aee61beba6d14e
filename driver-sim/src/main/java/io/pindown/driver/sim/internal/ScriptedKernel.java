package io.pindown.driver.sim.internal;

import io.pindown.ffi.internal.os.Mapping;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The page tables of a scripted memory.
 *
 * <p>The program's stores cannot be trapped. So a copy-on-write frame keeps a copy of its bytes,
 * and the write fault is taken late, when the real page is next seen to differ from that copy. From
 * then on the real page stands for the program's new frame, and the copy is all that is left of the
 * old.
 */
public final class ScriptedKernel {
  private static final long PAGE = Area.PAGE;

  private final boolean modern;
  private final NavigableMap<Long, Area> areas = new TreeMap<>();
  private final NavigableSet<Long> dontFork = new TreeSet<>();

  /** The pinned frames that the program still maps, by virtual address. */
  private final NavigableMap<Long, Frame> mapped = new TreeMap<>();

  /** The bus addresses of pages that a write moved off a pinned frame. */
  private final Map<Long, Long> moved = new HashMap<>();

  private long nextFrames = 1L << 45;
  private long pinnedPages;
  private int adviceBeforeFailure = -1;
  private int adviceError;

  /** Creates a kernel on which pinned pages never move, or an old one. */
  public ScriptedKernel(boolean modern) {
    this.modern = modern;
  }

  /** Returns whether pinned pages never move. */
  public boolean isModern() {
    return modern;
  }

  /** Returns this memory as one device sees it. Closing the result closes {@code process}. */
  public Memory open(HostMemory host, AddressSpace process) {
    return new ScriptedPins(this, host, process);
  }

  /** Returns unused bus addresses, aligned to their length and with no neighbour. */
  public synchronized long newFrames(long length) {
    nextFrames = (nextFrames - 2 * length) & -length;
    return nextFrames;
  }

  /** Starts to script an allocation. */
  public synchronized void add(Area area) {
    forget(area);
    areas.put(area.start, area);
  }

  /** Forgets an allocation that is freed. */
  public synchronized void remove(Area area) {
    if (areas.remove(area.start, area)) {
      forget(area);
    }
  }

  /** Returns the size of the page at an address. */
  public synchronized long pageSizeAt(long address) {
    Area area = areaAt(address);
    return area == null ? PAGE : area.pageSize;
  }

  /** Returns whether a page is kept from children. */
  public synchronized boolean isDontFork(long address) {
    return dontFork.contains(address & -PAGE);
  }

  /** Returns how many base pages are kept from children. */
  public synchronized long dontForkPages() {
    return dontFork.size();
  }

  /** Returns how many base pages are pinned. */
  public synchronized long pinnedPages() {
    return pinnedPages;
  }

  /** Makes one later call of {@link #advise} fail. */
  public synchronized void failAdvice(int after, int errno) {
    adviceBeforeFailure = after;
    adviceError = errno;
  }

  /** Does what {@link HostMemory#adviseDontFork} says. */
  public synchronized int advise(long address, long length, boolean on) {
    if (adviceBeforeFailure >= 0 && adviceBeforeFailure-- == 0) {
      return adviceError;
    }
    long end = (address + length + PAGE - 1) & -PAGE;
    if (address % pageSizeAt(address) != 0 || end % pageSizeAt(end - 1) != 0) {
      return ErrnoException.EINVAL;
    }
    List<Mapping> mappings = AddressSpace.mappings(address, end - address);
    dontFork.subSet(address, end).clear();
    for (Mapping mapping : on ? mappings : List.<Mapping>of()) {
      long last = Math.min(end, mapping.end());
      for (long page = Math.max(address, mapping.start()); page < last; page += PAGE) {
        dontFork.add(page);
      }
    }
    return Mapping.mappedPrefix(mappings, address, length) == length ? 0 : ErrnoException.ENOMEM;
  }

  /** Makes the pinned frames that a child would inherit copy-on-write. */
  public synchronized void fork() {
    if (modern) {
      return;
    }
    try (AddressSpace process = new AddressSpace()) {
      for (Frame frame : List.copyOf(mapped.values())) {
        if (frame.copy == null && !dontFork.contains(frame.address)) {
          frame.copy = frame.readReal(process);
        }
      }
    }
  }

  /** Does what {@link HostMemory#breakCopyOnWrite} says. */
  public synchronized void breakCopyOnWrite(long address, long length) {
    long first = address & -pageSizeAt(address);
    long end = address + length;
    Long firstArea = areas.floorKey(first);
    for (Area area : areas.subMap(firstArea == null ? first : firstArea, end).values()) {
      for (long page = Math.max(first, area.start);
          page < Math.min(end, area.end);
          page += area.pageSize) {
        var _ = area.claimUntouched(page);
      }
    }
    for (Frame frame : List.copyOf(mapped.subMap(first, end).values())) {
      if (frame.copy != null) {
        detach(frame);
      }
    }
  }

  /** Pins the frames under whole base pages. */
  synchronized List<Frame> pin(AddressSpace process, long address, long length, boolean writable) {
    List<Frame> frames = new ArrayList<>();
    for (long at = address; at < address + length; ) {
      long size = pageSizeAt(at);
      Frame frame = frameAt(process, at & -size, modern || (writable && size == PAGE));
      frame.pins++;
      frames.add(frame);
      at = frame.address + size;
    }
    pinnedPages += length / PAGE;
    return frames;
  }

  synchronized void unpin(List<Frame> frames, long length) {
    for (Frame frame : frames) {
      if (--frame.pins == 0 && mapped.remove(frame.address, frame)) {
        Area area = areaAt(frame.address);
        if (frame.copy != null && area != null) {
          area.markUntouched(frame.address);
        }
      }
    }
    pinnedPages -= length / PAGE;
  }

  synchronized void read(AddressSpace process, Frame frame, long offset, MemorySegment target) {
    if (frame.copy != null) {
      MemorySegment.copy(MemorySegment.ofArray(frame.copy), offset, target, 0, target.byteSize());
    } else {
      process.read(frame.address + offset, target);
    }
  }

  synchronized void write(AddressSpace process, Frame frame, long offset, MemorySegment source) {
    takeWriteFault(process, frame);
    if (frame.copy != null) {
      MemorySegment.copy(source, 0, MemorySegment.ofArray(frame.copy), offset, source.byteSize());
    }
    if (!frame.detached) {
      process.write(frame.address + offset, source);
    }
  }

  private Frame frameAt(AddressSpace process, long page, boolean exclusive) {
    Frame frame = mapped.get(page);
    if (frame != null && frame.copy != null) {
      if (exclusive) {
        detach(frame);
      } else {
        takeWriteFault(process, frame);
      }
    }
    if (frame != null && !frame.detached) {
      return frame;
    }
    Area area = areaAt(page);
    // Doubling the address leaves a gap between neighbouring pages. The high bit keeps them apart
    // from the addresses that newFrames returns.
    long bus = area == null ? (2 * page) | (1L << 50) : area.busAddress(page);
    frame = new Frame(page, (int) pageSizeAt(page), moved.getOrDefault(page, bus));
    if (area != null && area.claimUntouched(page) && !exclusive) {
      byte[] zeros = new byte[frame.size];
      frame.copy = Arrays.equals(zeros, frame.readReal(process)) ? zeros : null;
    }
    mapped.put(page, frame);
    return frame;
  }

  private void takeWriteFault(AddressSpace process, Frame frame) {
    if (frame.copy != null
        && !frame.detached
        && !Arrays.equals(frame.copy, frame.readReal(process))) {
      detach(frame);
    }
  }

  private void detach(Frame frame) {
    frame.detached = true;
    mapped.remove(frame.address, frame);
    moved.put(frame.address, newFrames(frame.size));
  }

  private void forget(Area area) {
    dontFork.subSet(area.start, area.end).clear();
    mapped.subMap(area.start, area.end).clear();
    moved.keySet().removeIf(page -> page >= area.start && page < area.end);
  }

  private @Nullable Area areaAt(long address) {
    Map.Entry<Long, Area> entry = areas.floorEntry(address);
    return entry != null && address < entry.getValue().end ? entry.getValue() : null;
  }

  /** A pinned page of any size. */
  static final class Frame {
    final long address;
    final int size;
    final long bus;
    private int pins;

    /** The frame's bytes, if it is or was copy-on-write. */
    private byte @Nullable [] copy;

    /** Whether the program has moved to another frame. */
    private boolean detached;

    private Frame(long address, int size, long bus) {
      this.address = address;
      this.size = size;
      this.bus = bus;
    }

    private byte[] readReal(AddressSpace process) {
      byte[] bytes = new byte[size];
      process.read(address, MemorySegment.ofArray(bytes));
      return bytes;
    }
  }
}
