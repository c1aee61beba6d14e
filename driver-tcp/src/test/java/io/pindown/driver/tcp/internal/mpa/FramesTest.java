package io.pindown.driver.tcp.internal.mpa;

import static io.pindown.driver.tcp.internal.mpa.Rig.BASE;
import static io.pindown.driver.tcp.internal.mpa.Rig.LENGTH;
import static io.pindown.driver.tcp.internal.mpa.Rig.LOCAL;
import static io.pindown.driver.tcp.internal.mpa.Rig.OPEN;
import static io.pindown.driver.tcp.internal.mpa.Rig.READABLE;
import static io.pindown.driver.tcp.internal.mpa.Segments.atomic;
import static io.pindown.driver.tcp.internal.mpa.Segments.frames;
import static io.pindown.driver.tcp.internal.mpa.Segments.payload;
import static io.pindown.driver.tcp.internal.mpa.Segments.read;
import static io.pindown.driver.tcp.internal.mpa.Segments.send;
import static io.pindown.driver.tcp.internal.mpa.Segments.status;
import static io.pindown.driver.tcp.internal.mpa.Segments.tagged;
import static io.pindown.driver.tcp.internal.mpa.Segments.terminate;
import static io.pindown.driver.tcp.internal.mpa.Segments.untagged;
import static io.pindown.driver.tcp.internal.mpa.Segments.with;
import static io.pindown.driver.tcp.internal.mpa.Segments.write;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import io.pindown.spi.Work.Opcode;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a stream does with a peer's frames, good and bad. */
class FramesTest {
  private static final byte[] NOTHING = {};

  static Stream<Arguments> badSegments() {
    return Stream.of(
        argumentSet("empty", NOTHING, 0x02ff),
        argumentSet("half a header", Arrays.copyOf(send(1, 0), 15), 0x02ff),
        argumentSet("DDP version", with(send(1, 8), 0, 0x42), 0x1206),
        argumentSet("tagged DDP version", with(write(OPEN, BASE, 8), 0, 0xc0), 0x1104),
        argumentSet("RDMAP version", with(send(1, 8), 1, 0x83), 0x0205),
        argumentSet("opcode", with(send(1, 8), 1, 0x4f), 0x0206),
        argumentSet("tagged send", tagged(3, OPEN, BASE, 8), 0x0206),
        argumentSet("queue", untagged(3, 0, 7, 1, payload(8)), 0x1201),
        argumentSet("message number", send(2, 8), 0x1203),
        argumentSet("message offset", with(send(1, 8), 17, 4), 0x1204),
        argumentSet("long send", send(1, 65), 0x1205),
        argumentSet("write's key", write(0x104, BASE, 8), 0x1100),
        argumentSet("write's right", write(READABLE, BASE, 8), 0x0102),
        argumentSet("write to a local key", write(LOCAL, BASE, 8), 0x0102),
        argumentSet("write's start", write(OPEN, BASE - 1, 8), 0x1101),
        argumentSet("write's end", write(OPEN, BASE + LENGTH - 4999, 5000), 0x1101),
        argumentSet("write that wraps", write(OPEN, -4, 8), 0x1101),
        argumentSet("read's key", read(1, 0, BASE, 8), 0x0100),
        argumentSet("read's length", read(1, OPEN, BASE, -1), 0x0101),
        argumentSet("short read request", Arrays.copyOf(read(1, OPEN, BASE, 8), 40), 0x02ff),
        argumentSet("response's key", tagged(2, LOCAL, 0, 16), 0x1100),
        argumentSet("long response", tagged(2, 1, 0, 17), 0x1101),
        argumentSet("short response", tagged(2, 1, 0, 15), 0x02ff),
        argumentSet("atomic response", untagged(11, 0, 3, 1, payload(12)), 0x0206),
        argumentSet("misaligned word", atomic(1, 0, OPEN, BASE + 4, 1), 0x0207),
        argumentSet("invalidating a local key", untagged(4, LOCAL, 0, 1, NOTHING), 0x0109));
  }

  @ParameterizedTest
  @MethodSource("badSegments")
  void aBadFrameGetsItsTerminateMessageAndNothingLands(byte[] bad, int code) {
    try (Rig rig = new Rig(false, false, false)) {
      rig.post(Opcode.RECEIVE, 0, 64);
      rig.post(Opcode.READ, 64, 16);
      rig.feed(NOTHING);

      assertTerminates(rig, rig.feed(frames(bad, write(OPEN, BASE, 8))), code);
    }
  }

  private static void assertTerminates(Rig rig, List<byte[]> sent, int code) {
    assertThat(sent.getLast()).startsWith(Arrays.copyOf(terminate(code), 20));
    assertThat(rig.reports).hasSize(1);
    assertThat(rig.isUntouched(0, 1, 2, 3, 4, 5, 6)).as("untouched").isTrue();
  }

  @Test
  void aTerminateMessageQuotesTheRefusedRequest() {
    try (Rig rig = new Rig(false, false, false)) {
      byte[] request = read(1, OPEN, BASE, LENGTH + 1);

      assertThat(rig.feed(frames(request)).getLast())
          .endsWith(
              ByteBuffer.allocate(52).putInt(0x0101e000).putChar((char) 46).put(request).array());
      assertThat(rig.reports.getFirst()).contains("we refused", "outside the target's region");
    }
  }

  @Test
  void aFrameWithAWrongCrcIsNotPlaced() {
    try (Rig rig = new Rig(false, true, false)) {
      rig.readLimit = 1000;

      assertTerminates(rig, rig.feed(with(frames(write(OPEN, BASE, 8000)), 7000, 0)), 0x2002);
    }
  }

  @Test
  void aPeerThatReadsNothingCannotPileUpAnswers() {
    try (Rig rig = new Rig(false, false, false)) {
      rig.writeLimit = 0;
      for (int number = 1; number <= Rig.READ_DEPTH + 2; number++) {
        rig.feed(frames(read(number, OPEN, BASE, 8)));
      }
      rig.writeLimit = 1000;

      List<byte[]> sent = rig.feed(NOTHING);

      assertThat(sent).hasSize(Rig.READ_DEPTH + 2);
      assertTerminates(rig, sent, 0x1202);
    }
  }

  @ParameterizedTest
  @CsvSource({"false, 1, 8", "true, 33, 8", "true, 1, 4097"})
  void sendsWithoutReceivesAreKeptOnlyWithinTheLimits(boolean extended, int count, int length) {
    try (Rig rig = new Rig(extended, false, false)) {
      IntStream.range(1, count).forEach(number -> rig.feed(frames(send(number, length))));
      assertThat(rig.reports).isEmpty();

      assertTerminates(rig, rig.feed(frames(send(count, length))), 0x1202);
    }
  }

  @Test
  void aPeerCannotAcknowledgeWhatWasNotSent() {
    try (Rig rig = new Rig(true, false, false)) {
      rig.post(Opcode.SEND, 0, 5000);

      assertTerminates(rig, rig.feed(frames(status(0, 1, 0, 0))), 0x02ff);
    }
  }

  /** The buffer would otherwise go to its next user, whose bytes the peer would then be sent. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anEarlyAcknowledgementFreesNoBufferThatTheSocketHasYetToTake(boolean peerCloses) {
    try (Rig rig = new Rig(true, false, false)) {
      rig.writeLimit = 0;
      rig.post(Opcode.WRITE, 0, 4096);
      rig.feed(NOTHING);

      rig.feed(frames(status(0, 1, 0, 0)));
      assertThat(rig.reports).isEmpty();

      rig.writeLimit = peerCloses ? 0 : Integer.MAX_VALUE;
      rig.feed(peerCloses ? frames(status(2, 1, 0, 0)) : NOTHING);
      assertThat(rig.reports).startsWith("1 succeeded");
    }
  }

  @Test
  void theKeyOfAReadsBufferServesOneAnswerAndNoWrite() {
    try (Rig rig = new Rig(false, false, false)) {
      rig.post(Opcode.READ, 0, 16);
      int key = ByteBuffer.wrap(rig.feed(NOTHING).getFirst()).getInt(18);

      assertTerminates(rig, rig.feed(frames(write(key, 0, 16))), 0x1100);
    }
  }

  @Test
  void aSendWithInvalidateEndsTheKey() {
    try (Rig rig = new Rig(false, false, false)) {
      rig.post(Opcode.RECEIVE, 0, 64);
      rig.feed(frames(untagged(4, OPEN, 0, 1, NOTHING)));
      assertThat(rig.reports).containsExactly("1 received 0");
      rig.reports.clear();

      assertTerminates(rig, rig.feed(frames(write(OPEN, BASE, 8))), 0x1100);
    }
  }

  /** Soft-iWARP sends the second form of each pair. */
  @ParameterizedTest
  @CsvSource({
    "0x0101, 1 ACCESS_DENIED: the bytes lie outside",
    "0x1001, 1 ACCESS_DENIED: the bytes lie outside",
    "0x1100, end CONNECTION_LOST: the peer ended the connection: the key is unknown",
    "0x1202, a message found no receive",
    "0x2102, a message found no receive",
    "0x2002, a wrong CRC",
    "0x0202, a wrong CRC",
    "0x3456, 'layer 3, type 4 and code 86'"
  })
  void aPeersTerminateMessageGivesTheCause(int code, String report) {
    try (Rig rig = new Rig(false, false, false)) {
      rig.post(Opcode.READ, 0, 16);

      rig.feed(frames(terminate(code)));

      assertThat(rig.reports).singleElement().asString().contains(report);
    }
  }

  @Test
  void atomicOperationsHonourTheirMasks() {
    try (Rig rig = new Rig(false, false, false)) {
      rig.area(1).set(JAVA_LONG, 0, 0x01ff);

      rig.feed(frames(atomic(1, 0, OPEN, BASE, 0x0101, 0x80)));
      assertThat(rig.area(1).get(JAVA_LONG, 0)).as("no carry between bytes").isEqualTo(0x0200);
      rig.feed(frames(atomic(2, 2, OPEN, BASE, 0x7777, 0xff, 0x02aa, 0xff00)));
      assertThat(rig.area(1).get(JAVA_LONG, 0)).isEqualTo(0x0277);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void framesMayBeCutAtEveryByte(boolean crc) {
    byte[] bytes = frames(write(OPEN, BASE, 4203), send(1, 4201), read(1, OPEN, BASE, 3));
    for (int cut = 1; cut < bytes.length; cut++) {
      try (Rig rig = new Rig(false, crc, false)) {
        rig.post(Opcode.RECEIVE, 0, 4201);

        rig.feed(Arrays.copyOf(bytes, cut));
        List<byte[]> sent = rig.feed(Arrays.copyOfRange(bytes, cut, bytes.length));

        assertThat(sent).as("cut at %d", cut).containsExactly(tagged(2, 77, 0, 3));
        assertThat(rig.reports).containsExactly("1 received 4201");
        assertThat(rig.area(1).asSlice(0, 4203).toArray(JAVA_BYTE)).isEqualTo(payload(4203));
        assertThat(rig.area(5).asSlice(0, 4201).toArray(JAVA_BYTE)).isEqualTo(payload(4201));
      }
    }
  }

  /** With TLS, the header can be the last that fits in the staging buffer. */
  @Test
  void aLongTerminateMessageIsNotReadBeyondWhatHasArrived() {
    byte[] header = Arrays.copyOf(terminate(0x0100), 18);
    try (Rig rig = new Rig(true, false, false)) {
      rig.stream.receive(MemorySegment.ofArray(header), 0, 5000, header.length);
      rig.stream.report(rig);

      assertThat(rig.reports).singleElement().asString().contains("a wrong length");
    }
  }
}
