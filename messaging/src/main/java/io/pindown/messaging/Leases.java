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
final class Leases implements Handler {
  private final OpenSession session;
  private final Map<RemoteRegion, Lease> held = new HashMap<>();

  Leases(OpenSession session) {
    this.session = session;
  }

  /** Returns the message that gives these keys back. */
  static MemorySegment toRelease(Collection<RemoteRegion> keys) {
    ByteBuffer out = ByteBuffer.allocate(keys.size() * RemoteRegion.BYTES);
    keys.forEach(key -> out.put(key.toBytes()));
    return MemorySegment.ofArray(out.array());
  }

  Lease grant(MemorySegment memory, Access access, long deadline) {
    if (session.hasEnded()) {
      throw session.closing.join();
    }
    if (held.size() >= session.limits.maxLeases()) {
      throw new PindownException(
          Reason.KEY_LIMIT,
          "The peer holds %d leases. It must release some, or MessengerOptions.withMaxLeases allow more."
              .formatted(held.size()));
    }
    try (Region region = session.queue.cache.acquire(memory, access)) {
      Lease lease = new Lease(session.loop, region, deadline, held);
      // A key comes again only if its earlier lease died with its arena.
      Lease earlier = held.put(lease.remote(), lease);
      if (earlier != null) {
        earlier.close();
      }
      return lease;
    }
  }

  /** Handles the peer's release. A key that it does not hold is ignored. */
  @Override
  public MemorySegment handle(Message message) {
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
