package io.pindown.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledDirectByteBuf;
import io.netty.util.internal.CleanableDirectBuffer;
import io.pindown.Region;
import java.nio.ByteBuffer;

/**
 * A direct buffer over one pooled region. Netty does not own that memory, and asks one of two hooks
 * for more, depending on its release.
 *
 * <p>It has no {@code memoryAddress()}, so that its own methods throw once the pool is closed.
 */
final class RegisteredByteBuf extends UnpooledDirectByteBuf {
  private final RegisteredByteBufAllocator allocator;
  private Region region;

  /** Memory that Netty need not free. */
  private record Borrowed(ByteBuffer buffer) implements CleanableDirectBuffer {
    /** Converts here, so that a release without the interface never loads it. */
    static CleanableDirectBuffer of(ByteBuffer buffer) {
      return new Borrowed(buffer);
    }

    @Override
    public void clean() {}
  }

  RegisteredByteBuf(
      RegisteredByteBufAllocator allocator, Region region, int capacity, int maxCapacity) {
    super(allocator, view(region, capacity), maxCapacity);
    this.allocator = allocator;
    this.region = region;
    clear();
  }

  private static ByteBuffer view(Region region, int capacity) {
    return region.segment().asSlice(0, capacity).asByteBuffer();
  }

  @Override
  public ByteBuf capacity(int newCapacity) {
    checkNewCapacity(newCapacity);
    if (newCapacity != capacity()) {
      Region old = region;
      region = allocator.take(newCapacity);
      try {
        super.capacity(newCapacity);
      } catch (Throwable e) {
        region.close();
        region = old;
        throw e;
      }
      old.close();
    }
    return this;
  }

  @Override
  protected CleanableDirectBuffer allocateDirectBuffer(int capacity) {
    return Borrowed.of(view(region, capacity));
  }

  @Override
  @SuppressWarnings("deprecation")
  protected ByteBuffer allocateDirect(int capacity) {
    return view(region, capacity);
  }

  @Override
  @SuppressWarnings("deprecation")
  protected void freeDirect(ByteBuffer buffer) {}

  @Override
  protected void deallocate() {
    region.close();
  }

  @Override
  public boolean hasMemoryAddress() {
    return false;
  }

  @Override
  public long memoryAddress() {
    ensureAccessible();
    throw new UnsupportedOperationException("Ask the allocator's regionOf for the address.");
  }
}
