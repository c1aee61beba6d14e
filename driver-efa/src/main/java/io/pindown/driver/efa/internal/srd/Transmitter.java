package io.pindown.driver.efa.internal.srd;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import io.pindown.PindownException;
import io.pindown.ffi.internal.efa.EfaAdapter;
import io.pindown.ffi.internal.efa.PacketMemory;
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

  /** The registered room for one datagram. */
  record Slot(MemorySegment bytes, int key) {}

  private final EfaAdapter adapter;
  private final MemorySegment pd;
  private final Runnable listener;
  private final Consumer<SrdRequests> poster = this::postWaiting;
  private final Map<SrdAddress.Pair, Destination> destinations = new HashMap<>();
  private final ArrayDeque<Destination> waiting = new ArrayDeque<>();
  private final List<PacketMemory> memory = new ArrayList<>();
  private final ArrayDeque<Slot> freeSlots = new ArrayDeque<>();

  /** What the adapter has, by the id that it was posted with. */
  private final @Nullable Request[] posted;

  private final int[] freeIds;
  private int freeIdCount;
  private long lastSlotTakenAt;
  private SrdPair pair;

  Transmitter(EfaAdapter adapter, MemorySegment pd, Runnable listener) {
    this.adapter = adapter;
    this.pd = pd;
    this.listener = listener;
    freeIdCount = Math.min(MAX_DEPTH, adapter.maxRequests());
    posted = new Request[freeIdCount];
    freeIds = IntStream.range(0, freeIdCount).toArray();
    pair = new SrdPair(adapter, pd, posted.length, 1, listener);
    try {
      addSlots();
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  /** Returns the destination for one more link, and creates its address handle if it is new. */
  Destination join(SrdAddress.Pair peer) {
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
    (request.datagram == null ? destination.transfers : destination.datagrams).add(request);
    list(destination);
  }

  /** Drops a link's reads and writes that the adapter does not have yet, and perhaps all else. */
  void drop(Link link, boolean datagramsToo) {
    drop(link, link.destination().transfers);
    if (datagramsToo) {
      drop(link, link.destination().datagrams);
    }
  }

  private static void drop(Link link, ArrayDeque<Request> requests) {
    List<Request> own = requests.stream().filter(request -> request.link.equals(link)).toList();
    requests.removeIf(request -> request.link.equals(link));
    own.forEach(link::dropped);
  }

  boolean hasWaitingRequests() {
    return !waiting.isEmpty();
  }

  boolean arm() {
    return pair.arm();
  }

  /** Posts what there is room for. */
  void flush() {
    if (waiting.isEmpty()) {
      return;
    }
    if (freeSlots.isEmpty() && System.nanoTime() - lastSlotTakenAt > STUCK_NANOS) {
      tryToAddSlots();
    }
    pair.post(poster);
    if (waiting.size() > 1) {
      waiting.add(waiting.remove());
    }
  }

  private void postWaiting(SrdRequests batch) {
    for (int left = waiting.size(); left > 0; left--) {
      Destination destination = waiting.remove();
      postDatagrams(destination, batch);
      postTransfers(destination, batch);
      destination.listed = false;
      list(destination);
    }
  }

  private void postTransfers(Destination to, SrdRequests batch) {
    while (!to.transfers.isEmpty()
        && freeIdCount > 0
        && to.postedTransfers < posted.length / 8
        && to.postedBytes < BYTES_PER_DESTINATION) {
      Request request = to.transfers.remove();
      to.postedTransfers++;
      to.postedBytes += request.length;
      batch.transfer(takeId(request), request.writes, request.remoteKey, request.remoteAddress);
      batch.buffer(request.localKey, request.localAddress, request.length);
      batch.to(to.addressHandle, to.pair.number(), to.pair.queueKey());
    }
  }

  private void postDatagrams(Destination to, SrdRequests batch) {
    while (!to.datagrams.isEmpty()
        && freeIdCount > 0
        && to.postedDatagrams < SLOTS_PER_DESTINATION
        && !freeSlots.isEmpty()
        && !to.isPaused()) {
      Request request = to.datagrams.remove();
      Slot slot = freeSlots.pop();
      if (freeSlots.isEmpty()) {
        lastSlotTakenAt = System.nanoTime();
      }
      request.slot = slot;
      to.postedDatagrams++;
      byte[] bytes = requireNonNull(request.datagram).bytes();
      MemorySegment.copy(bytes, 0, slot.bytes, JAVA_BYTE, 0, bytes.length);
      batch.send(takeId(request));
      batch.buffer(slot.key, slot.bytes.address(), bytes.length);
      batch.to(to.addressHandle, to.pair.number(), to.pair.queueKey());
    }
  }

  /** Tells the links of all completions, and returns whether there was any. */
  boolean poll() {
    int first = pollBatch();
    for (int count = first; count == SrdPair.BATCH; ) {
      count = pollBatch();
    }
    return first > 0;
  }

  private int pollBatch() {
    int count = freeIdCount == posted.length ? 0 : pair.poll();
    for (int i = 0; i < count; i++) {
      Request request = release(pair.id(i));
      Destination destination = request.link.destination();
      request.status = pair.status(i);
      if (request.status == Failure.NO_RECEIVE && request.datagram != null) {
        destination.pause();
        repeat(request);
        continue;
      }
      if (request.status == Failure.SUCCESS) {
        destination.unresponsive = false;
        if (request.datagram != null) {
          destination.datagramArrived();
        }
      }
      request.link.completed(request);
    }
    return count;
  }

  /** Counts the writes in the adapter whose connections a {@link #restart} would end. */
  long writes() {
    return Arrays.stream(posted)
        .filter(each -> each != null && each.writes && each.link.isWorking())
        .count();
  }

  /**
   * Replaces the queue pair, which cancels all requests. Those that are still wanted go again,
   * since a receiver ignores a second copy of a datagram. A write must not land twice, because the
   * target may have seen it and changed the bytes, so its connection fails.
   */
  void restart() {
    var _ = poll();
    pair.close();
    for (int id = 0; id < posted.length; id++) {
      if (posted[id] != null) {
        Request request = release(id);
        if (request.writes) {
          request.link.fail(Failure.lost("the peer's adapter has not answered a write"));
        }
        repeat(request);
      }
    }
    pair = new SrdPair(adapter, pd, posted.length, 1, listener);
  }

  /** Cancels all requests for good. It may be repeated. */
  void stop() {
    pair.close();
  }

  @Override
  public void close() {
    stop();
    destinations.values().forEach(each -> adapter.destroyAddressHandle(each.addressHandle));
    destinations.clear();
    while (!memory.isEmpty()) {
      memory.removeLast().close();
    }
  }

  private void repeat(Request request) {
    Destination destination = request.link.destination();
    if (request.link.wants(request)) {
      (request.datagram == null ? destination.transfers : destination.datagrams).addFirst(request);
      list(destination);
    } else {
      request.link.dropped(request);
    }
  }

  private void list(Destination destination) {
    boolean waits = !destination.transfers.isEmpty() || !destination.datagrams.isEmpty();
    if (waits && !destination.listed) {
      destination.listed = true;
      waiting.add(destination);
    }
  }

  private int takeId(Request request) {
    int id = freeIds[--freeIdCount];
    posted[id] = request;
    return id;
  }

  private Request release(int id) {
    Request request = requireNonNull(posted[id]);
    posted[id] = null;
    freeIds[freeIdCount++] = id;
    if (request.slot == null) {
      request.link.destination().postedTransfers--;
      request.link.destination().postedBytes -= request.length;
    } else {
      request.link.destination().postedDatagrams--;
      freeSlots.push(request.slot);
      request.slot = null;
    }
    return request;
  }

  private void tryToAddSlots() {
    try {
      addSlots();
    } catch (PindownException _) {
      // The slots come back when the connections that hold them time out.
      lastSlotTakenAt = System.nanoTime();
    }
  }

  private void addSlots() {
    PacketMemory added = new PacketMemory(adapter, pd, SLOTS);
    memory.add(added);
    IntStream.range(0, SLOTS).forEach(i -> freeSlots.add(new Slot(added.datagram(i), added.key())));
  }
}
