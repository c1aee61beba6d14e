package io.pindown.spark;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.buffer.UnpooledDirectByteBuf;
import io.pindown.Region;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/**
 * The receive buffers that one task holds. Spark releases a block when it has been read, but not on
 * every way out of a failed task, so what is left is taken back when the task ends.
 */
final class TaskBuffers {
  /** By identity, since Netty's buffers are equal when their bytes are. */
  private final Set<ByteBuf> held = Collections.newSetFromMap(new IdentityHashMap<>());

  /** Returns a Netty buffer over the region, whose last release closes the region. */
  synchronized ByteBuf adopt(Region region) {
    ByteBuf buffer = new PooledPiece(region);
    held.add(buffer);
    return buffer;
  }

  void releaseAll() {
    List<ByteBuf> left;
    synchronized (this) {
      left = List.copyOf(held);
    }
    for (ByteBuf buffer : left) {
      int references = buffer.refCnt();
      if (references > 0) {
        buffer.release(references);
      }
    }
  }

  /** It never uses a raw address, so reading it after the pool has closed throws. */
  private final class PooledPiece extends UnpooledDirectByteBuf {
    private final Region region;

    PooledPiece(Region region) {
      super(
          UnpooledByteBufAllocator.DEFAULT, region.segment().asByteBuffer(), (int) region.length());
      this.region = region;
    }

    @Override
    protected void deallocate() {
      synchronized (TaskBuffers.this) {
        held.remove(this);
      }
      region.close();
    }
  }
}
