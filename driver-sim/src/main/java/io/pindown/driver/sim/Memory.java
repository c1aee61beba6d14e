package io.pindown.driver.sim;

import io.pindown.Capabilities;

/**
 * The host's memory as a simulated device sees it. This class pins nothing and calls no native
 * function: bytes move through whatever is mapped at the time. Its subclasses pin.
 */
class Memory {
  /** The base page size, unless the frames are real. */
  static final long PAGE = 4096;

  final Capabilities.Pinning pinning;

  /** How and why the device pins, in a few words. */
  final String description;

  Memory(Capabilities.Pinning pinning, String description) {
    this.pinning = pinning;
    this.description = description;
  }

  long pageSize() {
    return PAGE;
  }

  /** Returns whether {@link Pages#layout} gives real frames. */
  boolean hasRealFrames() {
    return false;
  }

  /** Takes hold of whole pages, which must be mapped with the rights needed. */
  Pages pin(long address, long length, boolean writable) {
    AddressSpace.require(address, length, writable);
    return (offset, burst, direction) -> AddressSpace.copy(address + offset, burst, direction);
  }

  /** Returns a way to whatever is mapped from a page on, at the time of each access. */
  Pages onDemand(long address) {
    return (offset, burst, direction) -> {
      AddressSpace.require(address + offset, burst.byteSize(), direction == Direction.TO_MEMORY);
      AddressSpace.copy(address + offset, burst, direction);
    };
  }

  /** Frees what one device had of it. */
  void close() {}
}
