package io.pindown.driver.tcp.internal.mpa;

import static io.pindown.driver.tcp.internal.mpa.Rig.BASE;
import static io.pindown.driver.tcp.internal.mpa.Rig.OPEN;
import static io.pindown.driver.tcp.internal.mpa.Rig.READABLE;
import static io.pindown.driver.tcp.internal.mpa.Segments.atomic;
import static io.pindown.driver.tcp.internal.mpa.Segments.frames;
import static io.pindown.driver.tcp.internal.mpa.Segments.payload;
import static io.pindown.driver.tcp.internal.mpa.Segments.read;
import static io.pindown.driver.tcp.internal.mpa.Segments.send;
import static io.pindown.driver.tcp.internal.mpa.Segments.split;
import static io.pindown.driver.tcp.internal.mpa.Segments.status;
import static io.pindown.driver.tcp.internal.mpa.Segments.tagged;
import static io.pindown.driver.tcp.internal.mpa.Segments.terminate;
import static io.pindown.driver.tcp.internal.mpa.Segments.untagged;
import static io.pindown.driver.tcp.internal.mpa.Segments.with;
import static io.pindown.driver.tcp.internal.mpa.Segments.write;

import io.pindown.spi.Work.Opcode;
import io.pindown.testsupport.Fuzzer;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Whatever a peer sends, nothing is thrown, and no byte outside a key or a buffer is written. */
public class FrameFuzzTest {
  private static final int EXTENDED = 1;
  private static final int CRC = 2;
  private static final int SHARED = 4;
  private static final int MENDS_CRC = 8;
  private static final int FULL_SOCKET = 16;

  /** The local bytes from here on are only sent. */
  private static final int SOURCE = 8000;

  @Test
  @Timeout(3600)
  void findsNothing(@TempDir Path folder) throws Exception {
    List<byte[]> conversations =
        List.of(
            frames(send(1, 9), untagged(4, OPEN, 0, 2, payload(3)), send(3, 0), send(4, 5)),
            frames(status(1, 0, 9, 3), with(send(1, 4200), 0, 1), status(2, 2, 9, 0)),
            frames(
                write(OPEN, BASE + 8, 0), write(OPEN, BASE, 8), untagged(8, 0, 0, 1, payload(8))),
            frames(write(OPEN, BASE + 3000, 5000), read(1, READABLE, BASE, 8192)),
            frames(
                read(1, OPEN, BASE, 5), atomic(2, 0, OPEN, BASE, 1), atomic(3, 2, OPEN, BASE, 1)),
            frames(tagged(2, 1, 0, 100), untagged(11, 0, 3, 1, with(new byte[12], 3, 2))),
            frames(terminate(0x0101)));
    List<byte[]> seeds = new ArrayList<>();
    for (byte[] bytes : conversations) {
      for (int mode : new int[] {0, EXTENDED, EXTENDED | SHARED, CRC | MENDS_CRC, FULL_SOCKET}) {
        seeds.add(
            ByteBuffer.allocate(2 + bytes.length).putChar((char) (mode << 8)).put(bytes).array());
      }
    }
    Fuzzer.run(FrameFuzzTest.class, seeds, folder);
  }

  /** The first byte chooses the terms, the second how TCP cuts the rest. */
  public static void fuzzerTestOneInput(byte[] input) {
    if (input.length < 2) {
      return;
    }
    int mode = input[0];
    byte[] bytes = Arrays.copyOfRange(input, 2, input.length);
    try (Rig rig = new Rig((mode & EXTENDED) != 0, (mode & CRC) != 0, (mode & SHARED) != 0)) {
      rig.post(Opcode.RECEIVE, 0, 4500);
      rig.post(Opcode.RECEIVE, 4500, 16);
      rig.post(Opcode.READ, 5000, 100);
      if ((mode & EXTENDED) != 0) {
        rig.post(Opcode.FETCH_AND_ADD, 6000, 8);
      }
      rig.post(Opcode.WRITE, SOURCE, 64);
      rig.post(Opcode.SEND, SOURCE, 64);
      rig.feed(new byte[0]);
      rig.readLimit = input[1] == 0 ? Integer.MAX_VALUE : input[1] * input[1];
      rig.writeLimit = (mode & FULL_SOCKET) != 0 ? 0 : 1000;

      rig.feed((mode & MENDS_CRC) != 0 ? frames(split(bytes).toArray(byte[][]::new)) : bytes);
      rig.writeLimit = 1000;
      rig.post(Opcode.RECEIVE, 7000, 8);
      rig.feed(new byte[0]);

      int[][] buffers = {{0, 4516}, {5000, 100}, {6000, 8}, {7000, 8}};
      for (int[] buffer : buffers) {
        rig.area(5).asSlice(buffer[0], buffer[1]).fill((byte) 0);
      }
      if (!rig.isUntouched(0, 2, 3, 4, 5, 6)) {
        throw new AssertionError("A byte was written that the peer may not write.");
      }
      if (rig.reports.stream().map(each -> each.split(" ", 2)[0]).distinct().count()
          != rig.reports.size()) {
        throw new AssertionError("Reported twice: " + rig.reports);
      }
    }
  }
}
