package io.pindown.core.internal.queue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.tuple;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.queue.EngineRig.Piece;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.Work.Opcode;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SendQueueTest {
  @Test
  void aLongWriteIsSplitAndOnlyItsLastPieceCarriesTheImmediateData() {
    EngineRig queue = new EngineRig(8, 100, Ordering.FULL);
    queue.submit(Opcode.WRITE, 1, true, 250, 30);

    assertThat(queue.posted)
        .extracting(Piece::address, Piece::length, Piece::remoteAddress, Piece::hasImmediate)
        .containsExactly(
            tuple(0L, 100L, 5000L, false),
            tuple(100L, 100L, 5100L, false),
            tuple(200L, 50L, 5200L, false),
            tuple(1000L, 30L, 5250L, true));
  }

  @Test
  void anAtomicOperationIsRefusedAndNotSplit() {
    EngineRig queue = new EngineRig(8, 4, Ordering.FULL);

    assertThatExceptionOfType(PindownException.class)
        .isThrownBy(() -> queue.submit(Opcode.FETCH_AND_ADD, 1, false, 8))
        .withMessageContaining("the largest message is 4");
    assertThat(queue.posted).isEmpty();
  }

  @Test
  void aListGoesAsOnePieceOnlyIfTheDeviceTakesThatManyBuffers() {
    EngineRig queue = new EngineRig(8, 100, Ordering.FULL);
    queue.submit(Opcode.READ, 1, false, 10, 20);
    queue.submit(Opcode.READ, 2, false, 10, 20, 30);

    assertThat(queue.posted).extracting(Piece::buffers).containsExactly(2, 1, 1, 1);
  }

  @Test
  void aReceiveIsCutToTheLongestMessage() {
    EngineRig queue = new EngineRig(8, 100, Ordering.FULL);
    queue.submit(Opcode.RECEIVE, 1, false, 300, 20);

    assertThat(queue.posted)
        .extracting(Piece::buffers, Piece::length)
        .containsExactly(tuple(1, 100L));
  }

  @Test
  void aFailureNamesItsKeyAndTheOthersFailOnlyOnceTheConnectionIsClosed() {
    EngineRig queue = new EngineRig(8, 100, Ordering.FULL);
    for (int token = 1; token <= 3; token++) {
      queue.submit(Opcode.READ, token, false, 10);
    }
    queue.report(
        sink -> sink.failed(queue.posted.get(1).id(), 1, Reason.ACCESS_DENIED, "it was refused"));
    queue.report(sink -> sink.succeeded(queue.posted.get(0).id()));

    List<Object> done = queue.takeDone();
    assertThat(queue.connectionClosed).isTrue();
    assertThat(done.get(0)).isEqualTo(1L);
    assertThat(done.get(1))
        .asString()
        .contains("on dev0 with key 0x9 at address 0x1388 failed: it was refused.");
    assertThat(done.get(2)).asString().contains("the connection is broken", "it was refused");
  }

  @ParameterizedTest
  @EnumSource
  void anyMixKeepsTheDepthAndTheOrderHoweverItIsReported(Ordering ordering) {
    Opcode[] opcodes = {Opcode.READ, Opcode.WRITE, Opcode.SEND, Opcode.FETCH_AND_ADD};
    SplittableRandom random = new SplittableRandom(20);
    for (int round = 0; round < 200; round++) {
      int depth = random.nextInt(1, 6);
      boolean batched = ordering != Ordering.SENDS_ONLY && random.nextBoolean();
      EngineRig queue = new EngineRig(depth, 10, ordering);
      // Sequence numbers wrap around in the middle of the round.
      queue.connection.sends.nextPiece = random.nextBoolean() ? -5 : Integer.MAX_VALUE - 5;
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
          queue.submit(opcode, tokens.size() - 1, false, length);
        } else {
          int index = random.nextInt(inDevice.size());
          long id = inDevice.get(index).id();
          inDevice.subList(batched ? 0 : index, index + 1).clear();
          queue.report(batched ? sink -> sink.succeededThrough(id) : sink -> sink.succeeded(id));
        }
        done.addAll(queue.takeDone());
        for (; seen < queue.posted.size(); seen++) {
          assertMayJoin(ordering, inDevice, queue.posted.get(seen));
          inDevice.add(queue.posted.get(seen));
        }
        assertThat(inDevice).hasSizeLessThanOrEqualTo(depth);
        assertThat(done.size() < tokens.size()).isEqualTo(!inDevice.isEmpty());
      }
      assertThat(done).isEqualTo(tokens);
      assertThat(queue.posted.stream().mapToLong(Piece::length).sum()).isEqualTo(bytes);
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
      boolean continuesItsWrite = piece.opcode() == Opcode.WRITE && piece.address() > 0;
      assertThat(
              piece.opcode() == Opcode.READ || piece.opcode() == Opcode.SEND || continuesItsWrite)
          .isTrue();
    }
  }
}
