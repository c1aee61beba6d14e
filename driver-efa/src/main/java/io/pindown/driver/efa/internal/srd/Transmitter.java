package io.pindown.driver.efa.internal.srd;

import static java.util.Objects.requireNonNull;

import io.pindown.PindownException;
import io.pindown.ffi.internal.efa.EfaAdapter;
import io.pindown.ffi.internal.efa.PacketMemory;
import io.pindown.ffi.internal.efa.PacketMemory.Slot;
import io.pindown.ffi.internal.efa.SrdPair;
import io.pindown.ffi.internal.efa.SrdRequests;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Posts the requests of a port. One destination gets only a share of the queue pair and of the
 * packet buffers, so a peer that does not answer cannot hold up the others.
 *
 * <p>No peer knows the number of this queue pair. So it can be {@linkplain #restart replaced},
 * which is the only way to take a request back from the adapter.
 */
final class Transmitter implements AutoCloseable {
  private static final int MAX_DEPTH = 4096;
  private static final int SLOTS = 32;
  private static final int SLOTS_PER_DESTINATION = SLOTS / 2;

  /** Enough to fill the wire, and so little that a healthy peer's transfers end often. */
  private static final long BYTES_PER_DESTINATION = 64 << 20;

  /** Slots that stay taken for so long belong to peers that do not answer, and more are added. */
  private static final long STUCK_NANOS = 20_000_000;

  /** How many closes wait for the writes in the adapter to finish. No write starts meanwhile. */
  int drains;

  SrdPair pair;

  private final EfaAdapter adapter;
  private final MemorySegment pd;
  private final Runnable listener;
  private final Consumer<SrdRequests> poster = this::postWaiting;
  private final Map<SrdPair.Address, Destination> destinations = new HashMap<>();
  private final ArrayDeque<Destination> waiting = new ArrayDeque<>();
  private final List<PacketMemory> memory = new ArrayList<>();
  private final ArrayDeque<Slot> freeSlots = new ArrayDeque<>();

  /** What the adapter has, by the id that it was posted with. */
  private final @Nullable Request[] posted;

  private final int[] freeIds;
  private int freeIdCount;
  private long lastSlotTakenAt;

  Transmitter(EfaAdapter adapter, MemorySegment pd, Runnable listener) {
    this.adapter = adapter;
    this.pd = pd;
    this.listener = listener;
    freeIdCount = Math.min(MAX_DEPTH, adapter.maxRequests());
    posted = new Request[freeIdCount];
    freeIds = IntStream.range(0, freeIdCount).toArray();
    pair = new SrdPair(adapter, pd, posted.length, 1, listener);
  }

  /** Returns the destination for one more link, and creates its address handle if it is new. */
  Destination join(SrdPair.Address peer) {
    Destination destination =
        destinations.computeIfAbsent(
            peer, _ -> new Destination(peer, adapter.createAddressHandle(pd, peer.gid())));
    destination.links++;
    return destination;
  }

  /** Undoes {@link #join} for a link that has no request left. */
  void leave(Destination destination) {
    if (--destination.links == 0) {
      destinations.remove(destination.pair);
      adapter.destroyAddressHandle(destination.addressHandle);
    }
  }

  /** Takes a request, which leaves at the next {@link #flush} that has room for it. */
  void add(Request request) {
    Destination destination = request.link.destination();
    destination.queueOf(request).add(request);
    list(destination);
  }

  boolean hasWaitingRequests() {
    return !waiting.isEmpty();
  }

  /** Posts what there is room for. */
  void flush() {
    if (waiting.isEmpty()) {
      return;
    }
    if (freeSlots.isEmpty() && System.nanoTime() - lastSlotTakenAt > STUCK_NANOS) {
      try {
        addSlots();
      } catch (PindownException _) {
        // The slots come back when the connections that hold them time out.
        lastSlotTakenAt = System.nanoTime();
      }
    }
    pair.post(poster);
    if (waiting.size() > 1) {
      waiting.add(waiting.remove());
    }
  }

  private void postWaiting(SrdRequests batch) {
    for (int left = waiting.size(); left > 0; left--) {
      Destination to = waiting.remove();
      while (!to.datagrams.isEmpty() && hasRoomForDatagram(to)) {
        to.postedDatagrams++;
        post(stage(to.datagrams.remove()), to, batch);
      }
      while (!to.transfers.isEmpty() && hasRoomForTransfer(to)) {
        Request request = to.transfers.remove();
        to.postedTransfers++;
        to.postedBytes += request.length;
        post(request, to, batch);
      }
      to.listed = false;
      list(to);
    }
  }

  private boolean hasRoomForDatagram(Destination to) {
    return freeIdCount > 0
        && to.postedDatagrams < SLOTS_PER_DESTINATION
        && !freeSlots.isEmpty()
        && !to.isPaused();
  }

  /**
   * A quarter of the queue pair is kept for datagrams and for each destination's first transfer.
   */
  private boolean hasRoomForTransfer(Destination to) {
    return freeIdCount > (to.postedTransfers == 0 ? 0 : posted.length / 4)
        && to.postedTransfers < posted.length / 8
        && to.postedBytes < BYTES_PER_DESTINATION
        && (drains == 0 || to.transfers.element().kind == SrdRequests.Kind.READ);
  }

  /** Copies a datagram to a slot. */
  private Request stage(Request send) {
    send.slot = freeSlots.pop();
    if (freeSlots.isEmpty()) {
      lastSlotTakenAt = System.nanoTime();
    }
    send.localKey = send.slot.key();
    send.localAddress = send.slot.bytes().address();
    send.length = send.datagram.write(send.slot.bytes().asByteBuffer());
    return send;
  }

  private void post(Request request, Destination to, SrdRequests batch) {
    int id = freeIds[--freeIdCount];
    posted[id] = request;
    batch.add(id, request.kind, request.remoteKey, request.remoteAddress);
    batch.buffer(request.localKey, request.localAddress, request.length);
    batch.to(to.addressHandle, to.pair);
  }

  /** Tells the links of all completions, and returns whether there was any. */
  boolean poll() {
    int before = freeIdCount;
    for (int count = SrdPair.BATCH; count == SrdPair.BATCH && freeIdCount < posted.length; ) {
      count = pair.poll();
      for (int i = 0; i < count; i++) {
        complete(release(pair.id(i)), pair.status(i));
      }
    }
    return freeIdCount != before;
  }

  private void complete(Request request, int status) {
    request.status = status;
    if (status == Failure.NO_RECEIVE && request.isSend()) {
      request.link.destination().pause();
      repeat(request);
      return;
    }
    if (status == Failure.SUCCESS) {
      request.link.destination().succeeded(request);
    }
    request.link.completed(request);
  }

  /** Counts the writes in the adapter whose connections a {@link #restart} would end. */
  long writes() {
    return Arrays.stream(posted)
        .filter(
            each -> each != null && each.kind == SrdRequests.Kind.WRITE && each.link.isWorking())
        .count();
  }

  /**
   * Replaces the queue pair, which cancels all requests. Those that are still wanted go again,
   * since a receiver ignores a second copy of a datagram. A write must not land twice, because the
   * target may have seen it and changed the bytes, so its connection fails.
   */
  void restart() {
    poll();
    pair.close();
    for (int id = 0; id < posted.length; id++) {
      if (posted[id] != null) {
        Request request = release(id);
        if (request.kind == SrdRequests.Kind.WRITE && request.link.isWorking()) {
          request.link.fail(Failure.lost("the peer's adapter has not answered a write"));
        }
        repeat(request);
      }
    }
    pair = new SrdPair(adapter, pd, posted.length, 1, listener);
  }

  @Override
  public void close() {
    pair.close();
    destinations.values().forEach(each -> adapter.destroyAddressHandle(each.addressHandle));
    destinations.clear();
    while (!memory.isEmpty()) {
      memory.removeLast().close();
    }
  }

  private void repeat(Request request) {
    if (!request.link.dropIfUnwanted(request)) {
      request.link.destination().queueOf(request).addFirst(request);
      list(request.link.destination());
    }
  }

  private void list(Destination destination) {
    boolean waits = !destination.transfers.isEmpty() || !destination.datagrams.isEmpty();
    if (waits && !destination.listed) {
      destination.listed = true;
      waiting.add(destination);
    }
  }

  private Request release(int id) {
    Request request = requireNonNull(posted[id]);
    posted[id] = null;
    freeIds[freeIdCount++] = id;
    Destination destination = request.link.destination();
    if (request.isSend()) {
      destination.postedDatagrams--;
      freeSlots.push(request.slot);
    } else {
      destination.postedTransfers--;
      destination.postedBytes -= request.length;
    }
    return request;
  }

  /** Pins room for more datagrams. It starts with none. */
  void addSlots() {
    memory.add(new PacketMemory(adapter, pd, SLOTS));
    freeSlots.addAll(memory.getLast().slots);
  }
}
