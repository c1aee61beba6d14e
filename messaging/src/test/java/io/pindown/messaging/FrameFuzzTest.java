package io.pindown.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.RemoteRegion;
import io.pindown.testsupport.Fuzzer;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Any bytes are either refused as a violation, or are exactly one frame. */
public class FrameFuzzTest {
  @Test
  void noInputBreaksTheParser(@TempDir Path folder) throws Exception {
    byte[] key = new RemoteRegion(4096, 100_000, 7).toBytes();
    Fuzzer.run(
        FrameFuzzTest.class,
        List.of(
            encode(new Frame(Frame.Type.REQUEST, true, 1, key)),
            encode(Frame.failure(2, Reason.TOO_LARGE, "too large")),
            Greeting.of(new UUID(1, 2))),
        folder);
  }

  public static void fuzzerTestOneInput(byte[] input) {
    Greeting.token(input).ifPresent(token -> assertThat(Greeting.of(token)).isEqualTo(input));
    byte[] received = Arrays.copyOf(input, Math.min(input.length, Frame.MAX_BYTES));
    Frame frame;
    try {
      frame = Frame.parse(MemorySegment.ofArray(received));
    } catch (PindownException e) {
      assertThat(e.reason()).isEqualTo(Reason.CONNECTION_LOST);
      return;
    }
    assertThat(encode(frame)).isEqualTo(received);
    assertThat(frame.length() > Frame.MAX_INLINE).isEqualTo(frame.lent());
    assertThat(frame.toException().getMessage()).isNotNull();
  }

  private static byte[] encode(Frame frame) {
    byte[] bytes = new byte[Frame.MAX_BYTES];
    return Arrays.copyOf(bytes, (int) frame.writeTo(MemorySegment.ofArray(bytes)));
  }
}
