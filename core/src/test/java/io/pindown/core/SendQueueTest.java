package io.pindown.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Transfer;
import io.pindown.WorkQueueOptions;
import io.pindown.core.ScriptedQueue.Piece;
import io.pindown.core.internal.queue.Sequences;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.Work.Opcode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SendQueueTest extends OnScriptedQueue {
  @Test
  void aLongWriteIsSplitAndOnlyItsLastPieceCarriesTheImmediateData() {
    open(8, 100, Ordering.FULL);
    assertThat(connection.writeGathered(buffers(250, 30), REMOTE, 0, 42, 1)).isTrue();

    long start = memory.segment().address();
    assertThat(script.posted)
        .extracting(Piece::address, Piece::length, Piece::remoteAddress, Piece::hasImmediate)
        .containsExactly(
            tuple(start, 100L, 5000L, false),
            tuple(start + 100, 100L, 5100L, false),
            tuple(start + 200, 50L, 5200L, false),
            tuple(start + 1000, 30L, 5250L, true));
  }

  @Test
  void anAtomicOperationIsRefusedAndNotSplit() {
    open(8, 4, Ordering.FULL);

    assertThat(refused(Reason.TOO_LARGE, () -> post(Opcode.FETCH_AND_ADD, 1, 8)))
        .contains("the largest message is 4");
    assertThat(script.posted).isEmpty();
  }

  @Test
  void aListGoesAsOnePieceOnlyIfTheDeviceTakesThatManyBuffers() {
    open(8, 100, Ordering.FULL);
    post(Opcode.READ, 1, 10, 20);
    post(Opcode.READ, 2, 10, 20, 30);

    assertThat(script.posted).extracting(Piece::buffers).containsExactly(2, 1, 1, 1);
  }

  @Test
  void aReceiveIsCutToTheLongestMessage() {
    open(8, 100, Ordering.FULL);
    post(Opcode.RECEIVE, 1, 300, 20);

    assertThat(script.posted)
        .extracting(Piece::buffers, Piece::length)
        .containsExactly(tuple(1, 100L));
  }

  @Test
  void aFailureNamesItsKeyAndTheOthersFailOnlyOnceTheConnectionIsClosed() {
    open(8, 100, Ordering.FULL);
    for (int token = 1; token <= 3; token++) {
      post(Opcode.READ, token, 10);
    }
    script.report(sink -> {
      sink.failed(script.posted.get(1).id(), 1, Reason.ACCESS_DENIED, "it was refused");
      script.succeed(0);
    });

    List<Object> done = takeDone();
    assertThat(script.calls).containsExactly("close connection 1");
    assertThat(done.get(0)).isEqualTo(1L);
    assertThat(done.get(1))
        .asString()
        .contains("on fake0 with key 0x9 at address 0x1388 failed: it was refused.");
    assertThat(done.get(2)).asString().contains("the connection is broken", "it was refused");
  }

  @Test
  void workThatTheDriverRefusesLeavesTheHoldOfEarlierWorkInPlace() {
    open(8, 100, Ordering.FULL);
    assertThat(connection.read(REMOTE, 0, memory, 0, 8, 1)).isTrue();
    script.beforePost =
        () -> {
          throw new PindownException(Reason.UNSUPPORTED, "Not this.");
        };
    refused(Reason.UNSUPPORTED, () -> connection.read(REMOTE, 0, memory, 0, 8, 2));
    memory.close();
    assertThat(driver.live).hasSize(1);

    script.succeed(0);
    assertThat(takeDone()).containsExactly(1L);
    assertThat(driver.live).isEmpty();
  }

  @Test
  void unorderedWorkWaitsOnlyAroundImmediateData() {
    open(
        new ConnectionLimits(8, 8, 100, Ordering.SENDS_ONLY, Duration.ZERO, Duration.ZERO),
        WorkQueueOptions.defaults(),
        EndpointOptions.defaults().withOrdered(false));
    post(Opcode.WRITE, 1, 8);
    post(Opcode.READ, 2, 8);
    assertThat(connection.write(memory, 0, REMOTE, 0, 8, 42, 3)).isTrue();
    post(Opcode.SEND, 4, 8);
    assertThat(script.posted).hasSize(2);

    script.succeed(1);
    assertThat(takeDone()).isEmpty();
    script.succeed(0);
    assertThat(takeDone()).containsExactly(1L, 2L);
    assertThat(script.posted).hasSize(3);
    script.succeed(2);
    assertThat(takeDone()).containsExactly(3L);
    assertThat(script.posted).hasSize(4);
  }

  @ParameterizedTest
  @EnumSource
  void anyMixKeepsTheDepthAndTheOrderHoweverItIsReported(Ordering ordering) {
    Opcode[] opcodes = {Opcode.READ, Opcode.WRITE, Opcode.SEND, Opcode.FETCH_AND_ADD};
    SplittableRandom random = new SplittableRandom(20);
    for (int round = 0; round < 100; round++) {
      int depth = random.nextInt(1, 6);
      boolean batched = ordering != Ordering.SENDS_ONLY && random.nextBoolean();
      open(depth, 10, ordering);
      // Sequence numbers wrap around in the middle of the round.
      Sequences.startAt(connection, random.nextBoolean() ? -5 : Integer.MAX_VALUE - 5);
      List<Piece> inDevice = new ArrayList<>();
      List<Object> done = new ArrayList<>();
      List<Object> tokens = new ArrayList<>();
      long bytes = 0;
      int seen = 0;
      while (tokens.size() < 30 || !inDevice.isEmpty()) {
        if (tokens.size() < 30 && (inDevice.isEmpty() || random.nextBoolean())) {
          Opcode opcode = opcodes[random.nextInt(opcodes.length)];
          long length = opcode == Opcode.READ || opcode == Opcode.WRITE ? random.nextInt(1, 35) : 8;
          bytes += length;
          tokens.add((long) tokens.size());
          post(opcode, tokens.size() - 1, length);
        } else {
          int index = random.nextInt(inDevice.size());
          long id = inDevice.get(index).id();
          inDevice.subList(batched ? 0 : index, index + 1).clear();
          script.report(batched ? sink -> sink.succeededThrough(id) : sink -> sink.succeeded(id));
        }
        done.addAll(takeDone());
        for (; seen < script.posted.size(); seen++) {
          assertMayJoin(ordering, inDevice, script.posted.get(seen));
          inDevice.add(script.posted.get(seen));
        }
        assertThat(inDevice).hasSizeLessThanOrEqualTo(depth);
        assertThat(done.size() < tokens.size()).isEqualTo(!inDevice.isEmpty());
      }
      assertThat(done).isEqualTo(tokens);
      assertThat(script.posted.stream().mapToLong(Piece::length).sum()).isEqualTo(bytes);
      queue.close();
    }
  }

  private static void assertMayJoin(Ordering ordering, List<Piece> inDevice, Piece piece) {
    boolean overtakes =
        piece.opcode() != Opcode.READ
            && inDevice.stream()
                .anyMatch(earlier ->
                    earlier.opcode() == Opcode.READ || earlier.opcode() == Opcode.FETCH_AND_ADD);
    assertThat(piece.fenced()).isEqualTo(overtakes && ordering == Ordering.WITH_FENCE);
    if (ordering == Ordering.EXCEPT_AFTER_READS) {
      assertThat(overtakes).isFalse();
    }
    if (ordering == Ordering.SENDS_ONLY && !inDevice.isEmpty()) {
      assertThat(inDevice).extracting(Piece::opcode).containsOnly(piece.opcode());
      boolean continuesItsOperation = piece.remoteAddress() > REMOTE.address();
      assertThat(piece.opcode() == Opcode.SEND || continuesItsOperation).isTrue();
    }
  }

  @Test
  void aFailedWriteIsNotForgottenWhenALaterOneSucceeds() {
    open(4, 100, Ordering.SENDS_ONLY);
    Endpoint endpoint = own.newEndpoint(EndpointOptions.defaults().withOrdered(false));
    endpoint.connect(endpoint.address());
    ScriptedQueue unordered = driver.queues.getLast();
    endpoint.write(memory.slice(0, 8), REMOTE);
    Transfer later = endpoint.write(memory.slice(0, 8), REMOTE);
    unordered.report(sink -> {
      sink.failed(unordered.posted.get(0).id(), 1, Reason.ACCESS_DENIED, "a bad key");
      sink.succeeded(unordered.posted.get(1).id());
    });
    later.await(WAIT);

    assertThat(refused(Reason.CONNECTION_LOST, () -> endpoint.closeAfterSends(WAIT)))
        .contains("a bad key");
  }
}
