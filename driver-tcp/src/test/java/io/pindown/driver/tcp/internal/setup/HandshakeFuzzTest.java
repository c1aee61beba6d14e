package io.pindown.driver.tcp.internal.setup;

import static io.pindown.driver.tcp.internal.setup.ScriptedSocket.ADDRESS;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.EndpointAddress;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.driver.tcp.internal.rdmap.Terms;
import io.pindown.spi.connect.Incoming;
import io.pindown.testsupport.Fuzzer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Feeds each side of each handshake what a peer might send. The first byte picks the side. */
public class HandshakeFuzzTest {
  private enum Side {
    PINDOWN_SERVER,
    PINDOWN_CLIENT,
    STANDARD_SERVER,
    STANDARD_CLIENT,
    CALLED,
    CALLER,
    ADDRESS
  }

  private static final byte[] GREETING = {1, 2, 3};
  private static final byte[] TOKENS = new byte[MeetingPoint.CALL_BYTES];
  private static final int CRC = 0x40;
  private static final int ENHANCED = 0x10;

  /** The MPA frame and two messages, each at its longest. */
  private static final int MAX_READ = 20 + 512 + 2 * (Peer.MAX_GREETING + 20);

  @Test
  @Timeout(3600)
  void noInputGetsMoreThanARefusal(@TempDir Path folder) throws Exception {
    List<byte[]> seeds = new ArrayList<>();
    for (boolean crc : new boolean[] {false, true}) {
      int flag = crc ? CRC : 0;
      byte[] ours = PindownHandshake.privateData();
      byte[] depths = ReadDepths.OFFER.before(GREETING);
      byte[] greeting = SetupWrite.encode(PindownHandshake.GREETING, GREETING, crc);
      byte[] ready = SetupWrite.encode(PindownHandshake.READY, new byte[0], crc);
      seeds.add(seed(Side.PINDOWN_SERVER, request(flag, 1, ours), greeting, ready));
      seeds.add(seed(Side.PINDOWN_CLIENT, reply(flag, 1, ours), greeting, ready));
      seeds.add(seed(Side.STANDARD_SERVER, request(flag | ENHANCED, 2, depths)));
      seeds.add(seed(Side.STANDARD_CLIENT, reply(flag | ENHANCED, 2, depths)));
      seeds.add(seed(Side.CALLED, request(flag, 1, PindownHandshake.privateData(TOKENS))));
      seeds.add(seed(Side.CALLER, reply(flag, 1, ours)));
    }
    seeds.add(
        seed(
            Side.ADDRESS,
            new MeetingAddress(ADDRESS, new UUID(1, 2)).toEndpointAddress().payload()));

    assertThat(seeds).allMatch(HandshakeFuzzTest::connects);
    Fuzzer.run(HandshakeFuzzTest.class, seeds, folder);
  }

  private static byte[] request(int flags, int revision, byte[] data) {
    return frame("MPA ID Req Frame", flags, revision, data);
  }

  private static byte[] reply(int flags, int revision, byte[] data) {
    return frame("MPA ID Rep Frame", flags, revision, data);
  }

  private static byte[] frame(String key, int flags, int revision, byte[] data) {
    return ByteBuffer.allocate(20 + data.length)
        .put(key.getBytes(US_ASCII))
        .putInt(flags << 24 | revision << 16 | data.length)
        .put(data)
        .array();
  }

  @SuppressWarnings("EnumOrdinal")
  private static byte[] seed(Side side, byte[]... parts) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(side.ordinal());
    List.of(parts).forEach(out::writeBytes);
    return out.toByteArray();
  }

  public static void fuzzerTestOneInput(byte[] input) {
    if (input.length > 0) {
      var _ = connects(input);
    }
  }

  @SuppressWarnings("EnumOrdinal")
  private static boolean connects(byte[] input) {
    Side side = Side.values()[Byte.toUnsignedInt(input[0]) % Side.values().length];
    ByteBuffer sent = ByteBuffer.wrap(input).position(1);
    ScriptedSocket socket = new ScriptedSocket(sent);
    try {
      check(run(side, socket, sent).terms());
      return true;
    } catch (IOException e) {
      require(e.getMessage().chars().noneMatch(Character::isISOControl), "a printable reason");
      return false;
    } catch (PindownException e) {
      require(side == Side.ADDRESS, "only a bad address to be the caller's mistake");
      return false;
    } finally {
      require(socket.bytesAskedFor() <= MAX_READ, "bounded input");
      require(socket.written().length <= 1024, "bounded output");
    }
  }

  private static MpaStream run(Side side, ScriptedSocket socket, ByteBuffer sent)
      throws IOException {
    Recipient end = new Recipient();
    PindownHandshake ours = new PindownHandshake(socket, false);
    StandardHandshake standard = new StandardHandshake(socket, false);
    switch (side) {
      case PINDOWN_SERVER -> serve(ours, end);
      case STANDARD_SERVER -> serve(standard, end);
      case PINDOWN_CLIENT -> check(ours.connect(end, 0));
      case STANDARD_CLIENT -> check(standard.connect(end, 0));
      case CALLER -> {
        ours.call(TOKENS);
        end.established(ours.finish());
      }
      case CALLED -> {
        var _ = ours.awaitCall(0);
        ours.answer();
        end.established(ours.finish());
      }
      case ADDRESS -> {
        byte[] payload = new byte[sent.remaining()];
        sent.get(payload);
        MeetingAddress address = MeetingAddress.of(EndpointAddress.ofPayload(payload));
        require(address.equals(MeetingAddress.of(address.toEndpointAddress())), "a round trip");
        return new MpaStream(null, false, new Terms(true, 1, 1, 1, false));
      }
    }
    return end.stream.getNow(null);
  }

  private static void serve(Incoming incoming, Recipient end) throws IOException {
    try {
      check(incoming.awaitRequest(0));
      incoming.accept(end, GREETING, 0);
    } catch (IOException e) {
      String why = e.getMessage();
      incoming.reject(why.substring(0, Math.min(why.length(), 200)));
      throw e;
    }
  }

  private static void check(Peer peer) {
    require(peer.greeting().length <= Peer.MAX_GREETING, "a greeting within the limit");
  }

  private static void check(Terms terms) {
    require(
        terms.outboundReads() >= (terms.extended() ? 1 : 0)
            && terms.outboundReads() <= 128
            && terms.inboundReads() <= 128,
        "read depths within our own");
  }

  private static void require(boolean holds, String what) {
    if (!holds) {
      throw new AssertionError("Expected " + what);
    }
  }
}
