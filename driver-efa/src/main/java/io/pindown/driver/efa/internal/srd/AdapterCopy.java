package io.pindown.driver.efa.internal.srd;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.rdmap.Key;
import io.pindown.ffi.internal.efa.EfaAdapter;
import io.pindown.ffi.internal.efa.PacketMemory;
import io.pindown.ffi.internal.efa.SrdPair;
import io.pindown.ffi.internal.efa.SrdRequests;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Copies between a dma-buf, which the CPU cannot reach, and the protocol's datagrams. The adapter
 * sends the bytes to itself, which every generation can do, and the caller waits for that.
 */
final class AdapterCopy implements AutoCloseable {
  private static final long TIMEOUT_MILLIS = 1_000;

  private final EfaAdapter adapter;
  private final MemorySegment pd;

  // Each is made at its first use.
  private @Nullable PacketMemory staging;
  private @Nullable SrdPair pair;
  private long ownHandle;

  private int completions;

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
        copy(localKey, iova + offset, to.asSlice(at, count), false);
      }

      @Override
      protected void write(long offset, MemorySegment from, long at, int count) {
        copy(localKey, iova + offset, from.asSlice(at, count), true);
      }
    };
  }

  private synchronized void copy(int key, long address, MemorySegment bytes, boolean toDmaBuf) {
    int length = (int) bytes.byteSize();
    try {
      staging = staging == null ? new PacketMemory(adapter, pd, 1) : staging;
      pair = pair == null ? new SrdPair(adapter, pd, 1, 1, () -> {}) : pair;
      ownHandle = ownHandle == 0 ? adapter.createAddressHandle(pd, adapter.gid()) : ownHandle;
      PacketMemory.Slot slot = staging.slots.getFirst();
      MemorySegment room = slot.bytes().asSlice(0, length);
      if (toDmaBuf) {
        pair.receive(0, key, address, length);
        send(pair, slot.key(), room.copyFrom(bytes).address(), length);
      } else {
        pair.receive(0, slot.key(), room.address(), length);
        send(pair, key, address, length);
        bytes.copyFrom(room);
      }
    } catch (RuntimeException | Error e) {
      // That takes back the requests, which name the user's memory.
      close();
      throw e;
    }
  }

  private void send(SrdPair loop, int key, long address, int length) {
    loop.post(batch -> {
      batch.add(0, SrdRequests.Kind.SEND, 0, 0);
      batch.buffer(key, address, length);
      batch.to(ownHandle, loop.address());
    });
    completions = 0;
    if (!Polling.until(() -> completions == 2, TIMEOUT_MILLIS, () -> poll(loop), loop)) {
      throw failure("did not answer");
    }
  }

  private void poll(SrdPair loop) {
    for (int i = 0, count = loop.poll(); i < count; i++, completions++) {
      if (loop.status(i) != Failure.SUCCESS) {
        throw failure("gave the status " + loop.status(i));
      }
    }
  }

  private PindownException failure(String what) {
    return new PindownException(
        Reason.DEVICE_ERROR,
        "Cannot copy to or from a dma-buf: %s %s.".formatted(adapter.device().name(), what));
  }

  @Override
  public synchronized void close() {
    if (pair != null) {
      pair.close();
      pair = null;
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
