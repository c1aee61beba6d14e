package io.pindown.driver.sim.internal;

import io.pindown.Capabilities.Pinning;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.driver.sim.internal.ScriptedKernel.Frame;
import io.pindown.spi.HostMemory;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** A scripted memory as one device sees it. */
record ScriptedPins(ScriptedKernel kernel, HostMemory hostMemory, AddressSpace process)
    implements Memory {
  @Override
  public Traits traits() {
    return new Traits(
        Pinning.SCRIPTED,
        false,
        "scripted memory of " + (kernel.isModern() ? "a modern" : "an old") + " kernel",
        Area.PAGE);
  }

  @Override
  public Optional<HostMemory> host() {
    return Optional.of(hostMemory);
  }

  @Override
  public Pages pin(long address, long length, boolean writable) {
    AddressSpace.require(address, length, writable);
    List<Frame> frames = kernel.pin(process, address, length, writable);
    try {
      return new Held(address, length, frames);
    } catch (Error e) {
      kernel.unpin(frames, length);
      throw e;
    }
  }

  @Override
  public Pages onDemand(long address) {
    return new UnpinnedMemory.Mapped(process, address, true);
  }

  @Override
  public void close() {
    process.close();
  }

  private final class Held implements Pages {
    private final long address;
    private final long length;
    private final List<Frame> frames;
    private final long[] starts;

    Held(long address, long length, List<Frame> frames) {
      this.address = address;
      this.length = length;
      this.frames = frames;
      starts = frames.stream().mapToLong(frame -> frame.address).toArray();
    }

    @Override
    public Optional<PageMap> layout(RegionRequest request) {
      List<Extent> extents = new ArrayList<>();
      for (Frame frame : frames) {
        long start = Math.max(address, frame.address);
        long bus = frame.bus + start - frame.address;
        long count = Math.min(address + length, frame.address + frame.size) - start;
        if (!extents.isEmpty()
            && extents.getLast().busAddress() + extents.getLast().byteCount() == bus) {
          Extent before = extents.removeLast();
          bus = before.busAddress();
          count += before.byteCount();
        }
        extents.add(new Extent(bus, count));
      }
      return Optional.of(
          PageMap.of(request.address(), request.length(), extents)
              .withHugetlb(frames.stream().allMatch(frame -> frame.size > Area.PAGE))
              .withAssumed(true));
    }

    @Override
    public void read(long offset, MemorySegment target) {
      walk(offset, target, kernel::read);
    }

    @Override
    public void write(long offset, MemorySegment source) {
      walk(offset, source, kernel::write);
    }

    @Override
    public void release() {
      kernel.unpin(frames, length);
    }

    private void walk(long offset, MemorySegment bytes, FrameCopy copy) {
      int found = Arrays.binarySearch(starts, address + offset);
      int next = found >= 0 ? found : -found - 2;
      for (long done = 0; done < bytes.byteSize(); next++) {
        Frame frame = frames.get(next);
        long within = address + offset + done - frame.address;
        long count = Math.min(frame.size - within, bytes.byteSize() - done);
        copy.apply(process, frame, within, bytes.asSlice(done, count));
        done += count;
      }
    }
  }

  private interface FrameCopy {
    void apply(AddressSpace process, Frame frame, long offset, MemorySegment bytes);
  }
}
