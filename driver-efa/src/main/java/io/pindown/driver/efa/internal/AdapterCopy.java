package io.pindown.driver.efa.internal;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.rdmap.Key;
import io.pindown.ffi.internal.efa.EfaAdapter;
import io.pindown.ffi.internal.efa.PacketMemory;
import io.pindown.ffi.internal.efa.SrdPair;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Copies between a dma-buf, which the CPU cannot reach, and the protocol's datagrams. The adapter
 * sends the bytes to itself, which every generation can do, and the caller waits for that.
 */
final class AdapterCopy implements AutoCloseable {
  private static final int SPINS = 5_000;
  private static final int NAPS = 10_000;
  private static final long NAP_NANOS = 100_000;

  private final EfaAdapter adapter;
  private final MemorySegment pd;

  // Each is made at its first use.
  private @Nullable PacketMemory staging;
  private @Nullable SrdPair pair;
  private long ownHandle;

  AdapterCopy(EfaAdapter adapter, MemorySegment pd) {
    this.adapter = adapter;
    this.pd = pd;
  }

  /** Returns the protocol's key for a registered dma-buf. */
  Key keyOf(int localKey, long iova, long length, Access access) {
    return new Key(0, iova, iova, length, access) {
      @Override
      protected boolean isAccessible(long offset, long count, boolean write) {
        return true;
      }

      @Override
      protected void read(long offset, MemorySegment to, long at, int count) {
        copyOut(localKey, iova + offset, to.asSlice(at, count));
      }

      @Override
      protected void write(long offset, MemorySegment from, long at, int count) {
        copyIn(from.asSlice(at, count), localKey, iova + offset);
      }
    };
  }

  private synchronized void copyOut(int key, long address, MemorySegment to) {
    MemorySegment room = staging().datagram(0).asSlice(0, to.byteSize());
    send(key, address, staging().key(), room.address(), (int) room.byteSize());
    to.copyFrom(room);
  }

  private synchronized void copyIn(MemorySegment from, int key, long address) {
    MemorySegment room = staging().datagram(0).copyFrom(from);
    send(staging().key(), room.address(), key, address, (int) from.byteSize());
  }

  private PacketMemory staging() {
    if (staging == null) {
      staging = new PacketMemory(adapter, pd, 1);
    }
    return staging;
  }

  private void send(int fromKey, long from, int toKey, long to, int length) {
    if (ownHandle == 0) {
      ownHandle = adapter.createAddressHandle(pd, adapter.gid());
    }
    SrdPair loop = pair == null ? new SrdPair(adapter, pd, 1, 1, () -> {}) : pair;
    pair = loop;
    try {
      loop.receive(0, toKey, to, length);
      loop.post(batch -> {
        batch.send(0);
        batch.buffer(fromKey, from, length);
        batch.to(ownHandle, loop.number(), loop.queueKey());
      });
      awaitBothEnds(loop);
    } catch (RuntimeException | Error e) {
      // That takes back the receive, which names the user's memory.
      loop.close();
      pair = null;
      throw e;
    }
  }

  private void awaitBothEnds(SrdPair loop) {
    for (int done = 0, round = 0; done < 2; round++) {
      int count = loop.poll();
      for (int i = 0; i < count; i++) {
        if (loop.status(i) != 0) {
          throw failure("gave the status " + loop.status(i));
        }
      }
      done += count;
      if (round > SPINS + NAPS) {
        throw failure("did not answer");
      } else if (round > SPINS) {
        LockSupport.parkNanos(NAP_NANOS);
      }
    }
  }

  private PindownException failure(String what) {
    return new PindownException(
        Reason.DEVICE_ERROR,
        "Cannot copy to or from a dma-buf: %s %s.".formatted(adapter.name(), what));
  }

  @Override
  public synchronized void close() {
    if (pair != null) {
      pair.close();
    }
    if (staging != null) {
      staging.close();
      staging = null;
    }
    if (ownHandle != 0) {
      adapter.destroyAddressHandle(ownHandle);
      ownHandle = 0;
    }
  }
}
