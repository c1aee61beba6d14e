package io.pindown.netty;

import io.netty.buffer.AbstractReferenceCountedByteBuf;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.pindown.Region;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.GatheringByteChannel;
import java.nio.channels.ScatteringByteChannel;
import org.jspecify.annotations.Nullable;

/**
 * A direct buffer over one pooled region. It does not extend Netty's unpooled direct buffer, whose
 * hook for allocation is internal and is bypassed by some 4.2 releases.
 *
 * <p>It has no {@code memoryAddress()}, so that its own methods throw once the pool is closed.
 */
final class RegisteredByteBuf extends AbstractReferenceCountedByteBuf {
  /** Streams take only arrays, so bytes pass through one of at most this length. */
  private static final int STREAM_CHUNK = 64 << 10;

  private final RegisteredByteBufAllocator allocator;
  private Region region;

  /** Read and written only by absolute index, so that readers may share it. */
  private ByteBuffer bytes;

  RegisteredByteBuf(
      RegisteredByteBufAllocator allocator, Region region, int capacity, int maxCapacity) {
    super(maxCapacity);
    this.allocator = allocator;
    this.region = region;
    bytes = view(region, capacity);
  }

  private static ByteBuffer view(Region region, int capacity) {
    return region.segment().asSlice(0, capacity).asByteBuffer();
  }

  @Override
  public int capacity() {
    return bytes.capacity();
  }

  @Override
  public ByteBuf capacity(int newCapacity) {
    checkNewCapacity(newCapacity);
    if (newCapacity != capacity()) {
      Region old = region;
      Region moved = allocator.take(newCapacity);
      try {
        bytes = view(moved, newCapacity).put(0, bytes, 0, Math.min(capacity(), newCapacity));
      } catch (Throwable e) {
        moved.close();
        throw e;
      }
      region = moved;
      trimIndicesToCapacity(newCapacity);
      old.close();
    }
    return this;
  }

  @Override
  protected void deallocate() {
    region.close();
  }

  @Override
  public ByteBufAllocator alloc() {
    return allocator;
  }

  @Override
  @SuppressWarnings("deprecation")
  public ByteOrder order() {
    return ByteOrder.BIG_ENDIAN;
  }

  @Override
  public @Nullable ByteBuf unwrap() {
    return null;
  }

  @Override
  public boolean isDirect() {
    return true;
  }

  @Override
  public boolean isContiguous() {
    return true;
  }

  @Override
  public boolean hasArray() {
    return false;
  }

  @Override
  public byte[] array() {
    throw new UnsupportedOperationException("A registered buffer has no array.");
  }

  @Override
  public int arrayOffset() {
    throw new UnsupportedOperationException("A registered buffer has no array.");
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

  @Override
  public int nioBufferCount() {
    return 1;
  }

  @Override
  public ByteBuffer nioBuffer(int index, int length) {
    checkIndex(index, length);
    return bytes.slice(index, length);
  }

  @Override
  public ByteBuffer internalNioBuffer(int index, int length) {
    return nioBuffer(index, length);
  }

  @Override
  public ByteBuffer[] nioBuffers(int index, int length) {
    return new ByteBuffer[] {nioBuffer(index, length)};
  }

  @Override
  public ByteBuf copy(int index, int length) {
    ByteBuffer source = nioBuffer(index, length);
    return allocator.directBuffer(length, maxCapacity()).writeBytes(source);
  }

  @Override
  public ByteBuf getBytes(int index, ByteBuf target, int targetIndex, int length) {
    checkDstIndex(index, length, targetIndex, target.capacity());
    target.setBytes(targetIndex, bytes.slice(index, length));
    return this;
  }

  @Override
  public ByteBuf getBytes(int index, byte[] target, int targetIndex, int length) {
    checkDstIndex(index, length, targetIndex, target.length);
    bytes.get(index, target, targetIndex, length);
    return this;
  }

  @Override
  public ByteBuf getBytes(int index, ByteBuffer target) {
    target.put(nioBuffer(index, target.remaining()));
    return this;
  }

  @Override
  public ByteBuf getBytes(int index, OutputStream out, int length) throws IOException {
    ByteBuffer source = nioBuffer(index, length);
    byte[] chunk = new byte[Math.min(length, STREAM_CHUNK)];
    while (source.hasRemaining()) {
      int count = Math.min(source.remaining(), chunk.length);
      source.get(chunk, 0, count);
      out.write(chunk, 0, count);
    }
    return this;
  }

  @Override
  public int getBytes(int index, GatheringByteChannel out, int length) throws IOException {
    return out.write(nioBuffer(index, length));
  }

  @Override
  public int getBytes(int index, FileChannel out, long position, int length) throws IOException {
    return out.write(nioBuffer(index, length), position);
  }

  @Override
  public ByteBuf setBytes(int index, ByteBuf source, int sourceIndex, int length) {
    checkSrcIndex(index, length, sourceIndex, source.capacity());
    source.getBytes(sourceIndex, bytes.slice(index, length));
    return this;
  }

  @Override
  public ByteBuf setBytes(int index, byte[] source, int sourceIndex, int length) {
    checkSrcIndex(index, length, sourceIndex, source.length);
    bytes.put(index, source, sourceIndex, length);
    return this;
  }

  @Override
  public ByteBuf setBytes(int index, ByteBuffer source) {
    nioBuffer(index, source.remaining()).put(source);
    return this;
  }

  @Override
  public int setBytes(int index, InputStream in, int length) throws IOException {
    checkIndex(index, length);
    byte[] chunk = new byte[Math.min(length, STREAM_CHUNK)];
    int count = in.read(chunk);
    bytes.put(index, chunk, 0, Math.max(count, 0));
    return count;
  }

  @Override
  public int setBytes(int index, ScatteringByteChannel in, int length) throws IOException {
    try {
      return in.read(nioBuffer(index, length));
    } catch (ClosedChannelException _) {
      // ByteBuf's contract gives a closed channel as the end of input.
      return -1;
    }
  }

  @Override
  public int setBytes(int index, FileChannel in, long position, int length) throws IOException {
    try {
      return in.read(nioBuffer(index, length), position);
    } catch (ClosedChannelException _) {
      return -1;
    }
  }

  @Override
  protected byte _getByte(int index) {
    return bytes.get(index);
  }

  @Override
  protected short _getShort(int index) {
    return bytes.getShort(index);
  }

  @Override
  protected short _getShortLE(int index) {
    return Short.reverseBytes(_getShort(index));
  }

  @Override
  protected int _getUnsignedMedium(int index) {
    return Short.toUnsignedInt(_getShort(index)) << 8 | Byte.toUnsignedInt(_getByte(index + 2));
  }

  @Override
  protected int _getUnsignedMediumLE(int index) {
    return Integer.reverseBytes(_getUnsignedMedium(index)) >>> 8;
  }

  @Override
  protected int _getInt(int index) {
    return bytes.getInt(index);
  }

  @Override
  protected int _getIntLE(int index) {
    return Integer.reverseBytes(_getInt(index));
  }

  @Override
  protected long _getLong(int index) {
    return bytes.getLong(index);
  }

  @Override
  protected long _getLongLE(int index) {
    return Long.reverseBytes(_getLong(index));
  }

  @Override
  protected void _setByte(int index, int value) {
    bytes.put(index, (byte) value);
  }

  @Override
  protected void _setShort(int index, int value) {
    bytes.putShort(index, (short) value);
  }

  @Override
  protected void _setShortLE(int index, int value) {
    _setShort(index, Short.reverseBytes((short) value));
  }

  @Override
  protected void _setMedium(int index, int value) {
    _setShort(index, value >>> 8);
    _setByte(index + 2, value);
  }

  @Override
  protected void _setMediumLE(int index, int value) {
    _setMedium(index, ByteBufUtil.swapMedium(value));
  }

  @Override
  protected void _setInt(int index, int value) {
    bytes.putInt(index, value);
  }

  @Override
  protected void _setIntLE(int index, int value) {
    _setInt(index, Integer.reverseBytes(value));
  }

  @Override
  protected void _setLong(int index, long value) {
    bytes.putLong(index, value);
  }

  @Override
  protected void _setLongLE(int index, long value) {
    _setLong(index, Long.reverseBytes(value));
  }
}
