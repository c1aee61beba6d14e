package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.require;
import static io.pindown.testkit.runner.Violation.requireEqual;
import static io.pindown.testkit.runner.Violation.requireRefusal;
import static io.pindown.testkit.runner.Violation.requireSame;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.pindown.Access;
import io.pindown.Endpoint;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The rules on operations beyond a plain read, write and send. A device may lack each. */
final class OperationRules extends Trial {
  private static final int WORD = Long.BYTES;
  private static final int ADDS = 40;

  /** Their bytes all differ, and they have the top bit, so a swap or a lost sign shows. */
  private static final long WORD_PATTERN = 0x8877_6655_fff3_2211L;

  private static final int IMMEDIATE_PATTERN = 0x8877_6655;

  @Checks(rule = 26, title = "Atomic operations are exact")
  void atomics() {
    Endpoint endpoint = near();
    Region any = buffer(WORD);
    need(
        capabilities.atomics(),
        "no atomic operations",
        () -> endpoint.fetchAndAdd(whole(any), 1, any));
    part(() -> {
      Region words = register(allocate(3 * WORD), Access.REMOTE_ATOMIC);
      RemoteRegion word = words.remote().slice(WORD, WORD);
      words.segment().set(JAVA_LONG, WORD, WORD_PATTERN);
      long sum = WORD_PATTERN;
      for (long addend : new long[] {0, 0x1_00ff_0001L, -2}) {
        sum += addend;
        requireWord(words, sum, "adding " + addend, old -> near().fetchAndAdd(word, addend, old));
      }
      long value = sum;
      String swap = "a compare-and-swap that expects ";
      long other = value ^ Long.MIN_VALUE;
      requireWord(
          words, value, swap + "another", old -> near().compareAndSwap(word, other, 1, old));
      long next = ~WORD_PATTERN;
      requireWord(words, next, swap + "it", old -> near().compareAndSwap(word, value, next, old));
    });
    part(() -> {
      Endpoint second = connect().near();
      RemoteRegion word = register(arena.allocate(JAVA_LONG), Access.REMOTE_ATOMIC).remote();
      Region seen = buffer(2 * ADDS * WORD);
      Endpoint first = near();
      Future<?> other = inBackground(() -> addOnes(second, word, seen.slice(0, ADDS * WORD)));
      addOnes(first, word, seen.slice(ADDS * WORD, ADDS * WORD));
      await(other, "The second connection's adding");
      long[] values = LongStream.of(seen.segment().toArray(JAVA_LONG)).sorted().toArray();
      require(
          Arrays.equals(values, LongStream.range(0, 2 * ADDS).toArray()),
          "Two connections kept adding 1 to a word, and did not see each value once.");
    });
    part(() -> {
      Region word = exposed(WORD);
      MemorySegment before = copy(word.segment());
      Transfer add = near().fetchAndAdd(whole(word), 1, buffer(WORD));
      requireFails("An atomic operation without REMOTE_ATOMIC", add, Reason.ACCESS_DENIED);
      requireSame(before, word.segment(), "The word under a refused atomic operation");
    });
  }

  /** Requires that an operation fetches the middle one of three words, and changes only that. */
  private void requireWord(Region words, long next, String what, Function<Region, Transfer> post) {
    MemorySegment expected = copy(words.segment());
    Region old = buffer(WORD);
    await(post.apply(old));
    requireSame(expected.asSlice(WORD, WORD), old.segment(), "After " + what + ", the old value");
    expected.set(JAVA_LONG_UNALIGNED, WORD, next);
    requireSame(expected, words.segment(), "After " + what + ", the word between its neighbours");
  }

  private static void addOnes(Endpoint endpoint, RemoteRegion word, Region seen) {
    List<Transfer> adds = new ArrayList<>();
    for (long at = 0; at < seen.length(); at += WORD) {
      adds.add(endpoint.fetchAndAdd(word, 1, seen.slice(at, WORD)));
    }
    adds.forEach(Probe::await);
  }

  @Checks(rule = 27, title = "Immediate data is never taken for a message")
  void immediateData() {
    Endpoint endpoint = near();
    need(capabilities.immediateData(), "no immediate data", () -> endpoint.send(buffer(1), 1));
    part(() -> {
      // Zero is a value like any other, and a plain send must not inherit the one before it.
      for (OptionalInt data :
          List.of(OptionalInt.of(0), OptionalInt.of(IMMEDIATE_PATTERN), OptionalInt.empty())) {
        Region message = buffer(SHORT);
        Region inbox = buffer(SHORT);
        Transfer receive = far().receive(inbox);
        await(data.isPresent() ? near().send(message, data.getAsInt()) : near().send(message));
        requireReceived(receive, SHORT, data, "a send");
        requireSame(message, inbox, "A message with " + data);
      }
    });
    part(() -> {
      needRights(Access.REMOTE_WRITE);
      for (int length : new int[] {SHORT / 2, PAGE}) {
        Region source = buffer(length);
        Region target = exposed(length);
        Region inbox = buffer(SHORT);
        MemorySegment untouched = copy(inbox.segment());
        // The write comes first, so that it has to wait for its receive.
        Transfer write = near().write(source, target.remote(), IMMEDIATE_PATTERN);
        requireReceived(far().receive(inbox), 0, OptionalInt.of(IMMEDIATE_PATTERN), "a write");
        requireSame(source, target, "A write, once its immediate data has come");
        requireSame(untouched, inbox.segment(), "The receive that a write ended");
        await(write);
      }
    });
  }

  private static void requireReceived(Transfer receive, long length, OptionalInt data, String by) {
    requireEqual(length, await(receive), "The length of a receive that %s ended".formatted(by));
    requireEqual(data, receive.immediate(), "The immediate data of " + by);
  }

  @Checks(rule = 28, title = "Messages gather, scatter and may be empty")
  void gatherAndScatter() {
    int most = capabilities.maxMessageRegions();
    needEndpoints();
    part(() -> {
      List<Region> tooMany = pieces(most + 1, 1);
      String what = "A send of more regions than declared";
      requireRefusal(
          what, () -> near().sendGathered(tooMany), Reason.TOO_LARGE, Reason.UNSUPPORTED);
      if (most == 1) {
        throw new Skip(Note.Kind.REFUSED, "no message of several regions");
      }
      // Short enough to go inline, and too long for that.
      for (long size : new long[] {2, Math.clamp(capabilities.maxMessageLength() / most, 1, 300)}) {
        List<Region> sources = pieces(most, size);
        List<Region> targets = pieces(most, size).reversed();
        gather(sources, targets);
        requireSame(joined(sources), joined(targets), "A message of %d regions".formatted(most));
      }
    });
    part(() -> {
      needRights(READ_AND_WRITE);
      List<Region> sources = pieces(most + 2, 100);
      List<Region> targets = pieces(most + 2, 100).reversed();
      Region far = exposed(joined(sources).byteSize());
      await(near().writeGathered(sources, far.remote()));
      requireSame(joined(sources), far.segment(), "A gathered write");
      await(near().readScattered(far.remote(), targets));
      requireSame(joined(sources), joined(targets), "A scattered read");
    });
    part(() -> {
      need(capabilities.emptyMessages(), "no empty messages", () -> near().sendGathered(List.of()));
      gather(List.of(), List.of());
      Region inbox = buffer(SHORT);
      MemorySegment untouched = copy(inbox.segment());
      gather(List.of(), List.of(inbox));
      requireSame(untouched, inbox.segment(), "The receive of an empty message");
    });
  }

  private void gather(List<Region> sources, List<Region> targets) {
    Transfer receive = far().receiveScattered(targets);
    await(near().sendGathered(sources));
    requireReceived(receive, joined(sources).byteSize(), OptionalInt.empty(), "a gathered send");
  }

  /** Returns ranges of at most this size, of unequal lengths and with gaps, under two keys. */
  private List<Region> pieces(int count, long size) {
    List<Region> regions = List.of(buffer(count * size), buffer(count * size));
    return IntStream.range(0, count)
        .mapToObj(i -> regions.get(i % 2).slice(i * size, size - i % size))
        .toList();
  }

  private static MemorySegment joined(List<Region> regions) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    regions.forEach(region -> all.writeBytes(region.segment().toArray(JAVA_BYTE)));
    return MemorySegment.ofArray(all.toByteArray());
  }
}
