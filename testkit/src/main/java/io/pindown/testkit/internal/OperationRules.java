package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Probe.SHORT;
import static io.pindown.testkit.internal.Probe.await;
import static io.pindown.testkit.internal.Probe.bytes;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireRefusal;
import static io.pindown.testkit.internal.Violation.requireSame;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.Access;
import io.pindown.Endpoint;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.testkit.internal.Probe.Endpoints;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.Future;
import java.util.stream.LongStream;

/** The rules on operations beyond a plain read, write and send. A device may lack each. */
final class OperationRules {
  private static final int WORD = Long.BYTES;
  private static final int ADDS = 40;

  /** Their bytes all differ, and they have the top bit, so a swap or a lost sign shows. */
  private static final long WORD_PATTERN = 0x8877_6655_fff3_2211L;

  private static final int IMMEDIATE_PATTERN = 0x8877_6655;

  private OperationRules() {}

  static void atomics(Trial trial) {
    trial.onDevice(probe -> {
      Endpoint near = atomicLink(probe).near();
      Region words = probe.register(probe.allocate(3 * WORD), Access.REMOTE_ATOMIC);
      MemorySegment memory = words.segment();
      RemoteRegion word = words.remote().slice(WORD, WORD);
      Region previous = probe.buffer(WORD);
      long[] neighbours = {memory.get(JAVA_LONG, 0), memory.get(JAVA_LONG, 2 * WORD)};
      memory.set(JAVA_LONG, WORD, WORD_PATTERN);
      long value = WORD_PATTERN;
      for (long addend : new long[] {0, 0x1_00ff_0001L, -2}) {
        await(near.fetchAndAdd(word, addend, previous));
        requireWords(previous, value, memory, value + addend, "adding " + addend);
        value += addend;
      }
      await(near.compareAndSwap(word, value ^ Long.MIN_VALUE, 1, previous));
      requireWords(previous, value, memory, value, "a compare-and-swap that expects another value");
      await(near.compareAndSwap(word, value, ~WORD_PATTERN, previous));
      requireWords(previous, value, memory, ~WORD_PATTERN, "a compare-and-swap that expects it");
      require(
          neighbours[0] == memory.get(JAVA_LONG, 0)
              && neighbours[1] == memory.get(JAVA_LONG, 2 * WORD),
          "An atomic operation changed a word beside its own.");
    });
    trial.onDevice(probe -> {
      Endpoint first = atomicLink(probe).near();
      Endpoint second = probe.connect(probe.domain).near();
      Region word = probe.register(probe.allocate(WORD).fill((byte) 0), Access.REMOTE_ATOMIC);
      Region seen = probe.buffer(2 * ADDS * WORD);
      Future<Long> other =
          Probe.inBackground(() -> addOnes(second, word, seen.slice(0, ADDS * WORD)));
      addOnes(first, word, seen.slice(ADDS * WORD, ADDS * WORD));
      await(other, "The second connection's adding");
      long[] values = seen.segment().toArray(JAVA_LONG);
      Arrays.sort(values);
      require(
          Arrays.equals(values, LongStream.range(0, 2 * ADDS).toArray()),
          "Two connections added 1 to a word %d times each, and did not see each value once.",
          ADDS);
    });
    trial.onDevice(probe -> {
      Endpoint near = atomicLink(probe).near();
      Region word = probe.exposed(WORD);
      byte[] before = bytes(word.segment());
      Transfer add = near.fetchAndAdd(Probe.range(word, 0, WORD), 1, probe.buffer(WORD));
      requireRefusal(
          "An atomic operation without REMOTE_ATOMIC", () -> await(add), Reason.ACCESS_DENIED);
      requireSame(before, bytes(word.segment()), "The word under a refused atomic operation");
    });
  }

  private static Endpoints atomicLink(Probe probe) {
    Endpoints link = probe.link();
    Region any = probe.buffer(WORD);
    Probe.need(
        probe.capabilities.atomics(),
        "atomic operations",
        () -> link.near().fetchAndAdd(Probe.range(any, 0, WORD), 1, any));
    return link;
  }

  private static long addOnes(Endpoint endpoint, Region word, Region seen) {
    List<Transfer> adds = new ArrayList<>();
    for (long at = 0; at < seen.length(); at += WORD) {
      adds.add(endpoint.fetchAndAdd(word.remote(), 1, seen.slice(at, WORD)));
    }
    return adds.stream().mapToLong(Probe::await).sum();
  }

  private static void requireWords(
      Region previous, long old, MemorySegment words, long now, String what) {
    long fetched = previous.segment().get(JAVA_LONG, 0);
    long stored = words.get(JAVA_LONG, WORD);
    require(
        fetched == old && stored == now,
        "After %s, the word should go from 0x%x to 0x%x. It is said to have been 0x%x, and is 0x%x.",
        what,
        old,
        now,
        fetched,
        stored);
  }

  static void immediateData(Trial trial) {
    trial.onDevice(probe -> {
      Endpoints link = immediateLink(probe);
      // Zero is a value like any other, and a plain send must not inherit the one before it.
      for (OptionalInt immediate :
          List.of(OptionalInt.of(0), OptionalInt.of(IMMEDIATE_PATTERN), OptionalInt.empty())) {
        Region message = probe.buffer(SHORT);
        Region inbox = probe.buffer(SHORT);
        Transfer receive = link.far().receive(inbox);
        await(
            immediate.isPresent()
                ? link.near().send(message, immediate.getAsInt())
                : link.near().send(message));
        requireReceived(receive, SHORT, immediate, "A send");
        requireSame(
            bytes(message.segment()), bytes(inbox.segment()), "A message with " + immediate);
      }
    });
    trial.onDevice(probe -> {
      Endpoints link = immediateLink(probe);
      probe.needRights(Access.REMOTE_WRITE);
      for (int length : new int[] {SHORT / 2, Probe.PAGE}) {
        Region source = probe.buffer(length);
        Region target = probe.exposed(length);
        Region inbox = probe.buffer(SHORT);
        byte[] untouched = bytes(inbox.segment());
        // The write comes first, so that it has to wait for its receive.
        Transfer write = link.near().write(source, target.remote(), IMMEDIATE_PATTERN);
        requireReceived(link.far().receive(inbox), 0, OptionalInt.of(IMMEDIATE_PATTERN), "A write");
        requireSame(
            bytes(source.segment()),
            bytes(target.segment()),
            "A write, once its immediate data has come");
        requireSame(untouched, bytes(inbox.segment()), "The receive that a write ended");
        await(write);
      }
    });
  }

  private static Endpoints immediateLink(Probe probe) {
    Endpoints link = probe.link();
    Probe.need(
        probe.capabilities.immediateData(),
        "immediate data",
        () -> link.near().send(probe.buffer(1), 1));
    return link;
  }

  private static void requireReceived(
      Transfer receive, long length, OptionalInt immediate, String what) {
    long received = await(receive);
    require(
        received == length && receive.immediate().equals(immediate),
        "%s should end its receive with %d bytes and %s, but it has %d bytes and %s.",
        what,
        length,
        immediate,
        received,
        receive.immediate());
  }

  static void gatherAndScatter(Trial trial) {
    int most = trial.capabilities().maxMessageRegions();
    trial.onDevice(probe -> {
      Endpoints link = probe.link();
      List<Region> tooMany = pieces(probe, most + 1, 1);
      requireRefusal(
          "A send of more regions than declared",
          () -> link.near().sendGathered(tooMany),
          Reason.TOO_LARGE,
          Reason.UNSUPPORTED);
      if (most == 1) {
        throw new Unsupported("no message of several regions");
      }
      // Short enough to go inline, and too long for that.
      for (long size :
          new long[] {2, Math.clamp(probe.capabilities.maxMessageLength() / most, 1, 300)}) {
        List<Region> sources = pieces(probe, most, size);
        List<Region> targets = pieces(probe, most, size).reversed();
        Transfer receive = link.far().receiveScattered(targets);
        await(link.near().sendGathered(sources));
        requireReceived(receive, joined(sources).length, OptionalInt.empty(), "A gathered send");
        requireSame(joined(sources), joined(targets), "A message of %d regions".formatted(most));
      }
    });
    trial.onDevice(probe -> {
      Endpoints link = probe.link();
      probe.needRights(Access.REMOTE_READ.and(Access.REMOTE_WRITE));
      List<Region> sources = pieces(probe, most + 2, 100);
      List<Region> targets = pieces(probe, most + 2, 100).reversed();
      Region far = probe.exposed(joined(sources).length);
      await(link.near().writeGathered(sources, far.remote()));
      requireSame(joined(sources), bytes(far.segment()), "A gathered write");
      await(link.near().readScattered(far.remote(), targets));
      requireSame(joined(sources), joined(targets), "A scattered read");
    });
    trial.onDevice(probe -> {
      Endpoints link = probe.link();
      Probe.need(
          probe.capabilities.emptyMessages(),
          "empty messages",
          () -> link.near().sendGathered(List.of()));
      for (List<Region> targets : List.of(List.<Region>of(), List.of(probe.buffer(SHORT)))) {
        byte[] untouched = joined(targets);
        Transfer receive = link.far().receiveScattered(targets);
        await(link.near().sendGathered(List.of()));
        requireReceived(receive, 0, OptionalInt.empty(), "An empty send");
        requireSame(untouched, joined(targets), "The receive of an empty message");
      }
    });
  }

  /** Returns ranges of at most this size, of unequal lengths and with gaps, under two keys. */
  private static List<Region> pieces(Probe probe, int count, long size) {
    List<Region> regions = List.of(probe.buffer(count * size), probe.buffer(count * size));
    List<Region> pieces = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      pieces.add(regions.get(i % 2).slice(i * size, size - i % size));
    }
    return pieces;
  }

  private static byte[] joined(List<Region> regions) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    regions.forEach(region -> all.writeBytes(bytes(region.segment())));
    return all.toByteArray();
  }
}
