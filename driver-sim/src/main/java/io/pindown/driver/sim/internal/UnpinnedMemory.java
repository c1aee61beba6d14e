package io.pindown.driver.sim.internal;

import io.pindown.Capabilities.Pinning;
import java.lang.foreign.MemorySegment;

/** No pins and no native function: bytes move through whatever is mapped at the time. */
public final class UnpinnedMemory implements Memory {
  private final AddressSpace process = new AddressSpace();
  private final String description;

  /** Creates it, with the words that say why nothing is pinned. */
  public UnpinnedMemory(String description) {
    this.description = description;
  }

  @Override
  public Traits traits() {
    return new Traits(Pinning.NONE, false, description, Area.PAGE);
  }

  @Override
  public Pages pin(long address, long length, boolean writable) {
    AddressSpace.require(address, length, writable);
    return new Mapped(process, address, false);
  }

  @Override
  public Pages onDemand(long address) {
    return new Mapped(process, address, true);
  }

  @Override
  public void close() {
    process.close();
  }

  /** Whatever is mapped from an address on; checked at each access if it was not at the start. */
  record Mapped(AddressSpace process, long address, boolean unchecked) implements Pages {
    @Override
    public void read(long offset, MemorySegment target) {
      if (unchecked) {
        AddressSpace.require(address + offset, target.byteSize(), false);
      }
      process.read(address + offset, target);
    }

    @Override
    public void write(long offset, MemorySegment source) {
      if (unchecked) {
        AddressSpace.require(address + offset, source.byteSize(), true);
      }
      process.write(address + offset, source);
    }
  }
}
