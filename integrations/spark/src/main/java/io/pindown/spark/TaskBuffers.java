package io.pindown.spark;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.buffer.UnpooledDirectByteBuf;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.spark.Protocol.Located;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.network.util.NettyUtils;

/**
 * The memory that one task reads into.
 *
 * <p>A <em>receive</em> buffer is handed to the task with its block. Nobody waits for one: a task
 * with two readers may hold them all for one while it waits for the other. A <em>transit</em>
 * buffer is emptied as soon as its read is done, whatever tasks do, so waiting for one is safe.
 */
final class TaskBuffers {
  private final Map<Region, ByteBuf> held = new ConcurrentHashMap<>();

  /** Appends the pieces to {@code bytes}. However that goes, the reads and the lease end. */
  void read(Rdma rdma, PeerConnection owner, Located answer, CompositeByteBuf bytes)
      throws RdmaFailure {
    List<Transfer> reads = new ArrayList<>();
    try {
      for (RemoteRegion piece : answer.pieces()) {
        Optional<Region> buffer = rdma.receive.tryAllocate(piece.length());
        if (buffer.isPresent()) {
          bytes.addComponent(true, held.computeIfAbsent(buffer.get(), ReceiveBuffer::new));
          reads.add(owner.read(piece, buffer.get()));
        } else {
          bytes.addComponent(true, readAndCopy(rdma, owner, piece));
        }
      }
    } finally {
      // The last one first, so that the thread sleeps only once.
      for (Transfer read : reads.reversed()) {
        owner.await(read);
      }
      owner.release(answer);
    }
  }

  private static ByteBuf readAndCopy(Rdma rdma, PeerConnection owner, RemoteRegion piece)
      throws RdmaFailure {
    try (Region buffer = rdma.transit.allocate(piece.length())) {
      owner.await(owner.read(piece, buffer));
      rdma.metrics.overflowBytes.inc(piece.length());
      // The memory that Spark's own client would have used for these bytes.
      return NettyUtils.getSharedPooledByteBufAllocator(true, false)
          .buffer((int) piece.length())
          .writeBytes(buffer.segment().asByteBuffer());
    }
  }

  /** Spark releases a block when it has been read, but not on every way out of a failed task. */
  void releaseAll() {
    for (ByteBuf buffer : held.values()) {
      int references = buffer.refCnt();
      if (references > 0) {
        buffer.release(references);
      }
    }
  }

  /** It never uses a raw address, so reading it after the pool has closed throws. */
  private final class ReceiveBuffer extends UnpooledDirectByteBuf {
    private final Region region;

    ReceiveBuffer(Region region) {
      super(
          UnpooledByteBufAllocator.DEFAULT, region.segment().asByteBuffer(), (int) region.length());
      this.region = region;
    }

    @Override
    protected void deallocate() {
      held.remove(region);
      region.close();
    }
  }
}
