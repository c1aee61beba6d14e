package io.pindown.examples.store;

import io.pindown.Access;
import io.pindown.RemoteRegion;
import io.pindown.messaging.Handler;
import io.pindown.messaging.Lease;
import io.pindown.messaging.Message;
import io.pindown.messaging.Session;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** One tenant's blocks. It only lends keys; the clients move the bytes. */
public final class BlockServer implements Handler {
  public static final int BLOCK_BYTES = 64 << 10;

  private record Slot(MemorySegment bytes, Set<Lease> leases) {}

  private final ArrayDeque<Slot> free = new ArrayDeque<>();
  private final Map<RemoteRegion, Slot> drafts = new HashMap<>();
  private final LinkedHashMap<Long, Slot> blocks = new LinkedHashMap<>(16, 0.75f, true);

  /** Cuts the memory into blocks, and evicts the least recently used for more. */
  public BlockServer(MemorySegment memory) {
    MemoryLayout block = MemoryLayout.sequenceLayout(BLOCK_BYTES, ValueLayout.JAVA_BYTE);
    memory.elements(block).forEach(bytes -> free.add(new Slot(bytes, new HashSet<>())));
  }

  /** Answers with the blocks for which the request succeeded. */
  @Override
  public MemorySegment handle(Message message) {
    Wire request = Wire.decode(message.bytes());
    Map<Long, RemoteRegion> done = new HashMap<>();
    for (long id : request.blocks().keySet()) {
      RemoteRegion key = Objects.requireNonNull(request.blocks().get(id));
      if (request.verb() == Wire.GET && blocks.containsKey(id)) {
        done.put(id, lend(blocks.get(id), message.session(), Access.REMOTE_READ).remote());
      } else if (request.verb() == Wire.RESERVE && makeRoom()) {
        done.put(id, reserve(message.session()));
      } else if (request.verb() == Wire.COMMIT && drafts.containsKey(key)) {
        evict(id);
        blocks.put(id, revoke(drafts.remove(key)));
        done.put(id, key);
      } else if (request.verb() == Wire.EVICT && evict(id)) {
        done.put(id, key);
      }
    }
    return new Wire(request.verb(), done).encode();
  }

  private boolean makeRoom() {
    return !free.isEmpty() || (!blocks.isEmpty() && evict(blocks.firstEntry().getKey()));
  }

  /** Lends a zeroed slot for writing. It is free again if the lease ends before a commit. */
  private RemoteRegion reserve(Session client) {
    free.getFirst().bytes.fill((byte) 0);
    Lease lease = lend(free.getFirst(), client, Access.REMOTE_WRITE);
    drafts.put(lease.remote(), free.removeFirst());
    lease.onEnd(() -> Optional.ofNullable(drafts.remove(lease.remote())).ifPresent(free::add));
    return lease.remote();
  }

  private boolean evict(long id) {
    return blocks.containsKey(id) && free.add(revoke(blocks.remove(id)));
  }

  private static Lease lend(Slot slot, Session client, Access access) {
    Lease lease = client.lease(slot.bytes, access, Duration.ofSeconds(10));
    slot.leases.add(lease);
    lease.onEnd(() -> slot.leases.remove(lease));
    return lease;
  }

  /** Kills every key to a slot, so that no slow client reaches its next use. */
  private static Slot revoke(Slot slot) {
    List.copyOf(slot.leases).forEach(Lease::close);
    return slot;
  }
}
