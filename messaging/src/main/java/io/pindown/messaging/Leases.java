package io.pindown.messaging;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The leases that the peer of one session holds; on the loop only. */
final class Leases {
  private final Loop loop;
  private final DomainQueue queue;
  private final int limit;
  private final Map<RemoteRegion, Lease> held = new HashMap<>();

  Leases(Loop loop, DomainQueue queue, int limit) {
    this.loop = loop;
    this.queue = queue;
    this.limit = limit;
  }

  /** Returns the message that gives these keys back. */
  static MemorySegment toRelease(Collection<RemoteRegion> keys) {
    ByteBuffer out = ByteBuffer.allocate(keys.size() * RemoteRegion.BYTES);
    keys.forEach(key -> out.put(key.toBytes()));
    return MemorySegment.ofArray(out.array());
  }

  Lease grant(MemorySegment memory, Access access, long deadline) {
    if (held.size() >= limit) {
      throw new PindownException(
          Reason.KEY_LIMIT,
          "The peer holds %d leases. It must release some, or MessengerOptions.withMaxLeases allow more."
              .formatted(limit));
    }
    Region region = queue.expose(memory, access);
    try {
      Lease lease =
          new Lease(loop, region, region.remote(), deadline, it -> held.remove(it.remote(), it));
      // A key comes again only if its earlier lease died with its arena.
      Lease earlier = held.put(lease.remote(), lease);
      if (earlier != null) {
        earlier.close();
      }
      return lease;
    } catch (RuntimeException e) {
      region.close();
      throw e;
    }
  }

  /** Handles the peer's release. A key that it does not hold is ignored. */
  MemorySegment release(Message message) {
    ByteBuffer in = message.segment().asByteBuffer();
    for (byte[] key = new byte[RemoteRegion.BYTES]; in.hasRemaining(); ) {
      in.get(key);
      Lease lease = held.get(RemoteRegion.fromBytes(key));
      if (lease != null) {
        lease.close();
      }
    }
    return MemorySegment.NULL;
  }

  void ended() {
    List.copyOf(held.values()).forEach(Lease::close);
  }
}
