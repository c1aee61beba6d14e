package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.PINDOWN;
import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointAddress;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.testsupport.CFixtures;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Pindown's keys, as used by C code that knows only libibverbs. */
@Tag("guest")
@SuppressWarnings("restricted")
class SoftRocePeerTest {
  private static final int IBV_WR_RDMA_WRITE = 0;

  @Test
  void anotherProcessReadsAndWritesByOurKeyUntilTheRegionIsClosed() throws IOException {
    try (Link link = new Link("rxe0");
        Peer peer = new Peer(link.domain.newEndpoint())) {
      Region region = link.region(10_001);
      MemorySegment memory = region.segment();
      RemoteRegion remote = region.remote();
      byte[] expected = memory.toArray(JAVA_BYTE);
      for (int index = 0; index < expected.length; index++) {
        expected[index]++;
      }
      assertThat(peer.increment(remote)).isEqualTo("success");
      assertSameBytes(memory, MemorySegment.ofArray(expected));

      region.close();
      assertThat(peer.increment(remote)).isEqualTo("remote access error");
      assertSameBytes(memory, MemorySegment.ofArray(expected));
    }
  }

  @Test
  void immediateDataComesFromCAndAWriteIsNeverTakenForAMessage() throws IOException {
    try (Link link = new Link("rxe0")) {
      Endpoint endpoint = link.domain.newEndpoint();
      try (Peer peer = new Peer(endpoint)) {
        Region target = link.region(4096);
        Region inbox = link.region(64);
        MemorySegment before = link.arena.allocate(64).copyFrom(inbox.segment());
        Transfer signal = endpoint.receive(inbox);
        assertThat(peer.ask("write", target.remote(), 0x81020304)).isEqualTo("success");
        assertThat(signal.await(WAIT)).isZero();
        assertThat(signal.immediate()).hasValue(0x81020304);
        assertThat(target.segment().toArray(JAVA_BYTE)).containsOnly(90);
        assertSameBytes(inbox.segment(), before);

        Transfer message = endpoint.receive(inbox);
        assertThat(peer.ask("send", new RemoteRegion(0, 10, 0), 7)).isEqualTo("success");
        assertThat(message.await(WAIT)).isEqualTo(10);
        assertThat(message.immediate()).hasValue(7);
        assertThat(inbox.segment().asSlice(0, 10).toArray(JAVA_BYTE)).containsOnly(90);
      }
    }
  }

  @Test
  void immediateDataGoesToC() throws IOException {
    try (Link link = new Link("rxe0")) {
      Endpoint endpoint = link.domain.newEndpoint();
      try (Peer peer = new Peer(endpoint)) {
        String[] where = peer.ask("where", new RemoteRegion(0, 1, 0), 0).split(" ", -1);
        var theirs = new RemoteRegion(Long.parseLong(where[0]), 4096, Long.parseLong(where[1]));
        Region source = link.region(4096);
        source.segment().fill((byte) 33);
        endpoint.write(source, theirs, 0x81020304);
        assertThat(peer.ask("receive", theirs, 0))
            .isEqualTo("write of 4096 bytes of 33, immediate 0x81020304");
        source.segment().fill((byte) 44);
        endpoint.send(source.slice(0, 10), 7);
        assertThat(peer.ask("receive", theirs, 0))
            .isEqualTo("send of 10 bytes of 44, immediate 0x7");
        endpoint.sendGathered(List.of(), 8);
        assertThat(peer.ask("receive", theirs, 0)).isEqualTo("send of 0 bytes of 0, immediate 0x8");
      }
    }
  }

  @Test
  void aPeerThatRefusesHeartbeatsGetsTheRemedyNamed() throws IOException {
    try (Link link = new Link("rxe0?heartbeatMs=50&connectTimeoutMs=0")) {
      Endpoint endpoint = link.domain.newEndpoint();
      try (Peer _ = new Peer(endpoint, "no-remote-access")) {
        assertFails(Reason.CONNECTION_LOST, endpoint.receive(link.region(64)))
            .hasMessageContainingAll("heartbeatMs=0", "IBV_ACCESS_REMOTE_WRITE");
      }
    }
  }

  @Test
  void aKilledProcessFailsAReadAndAReceive() throws IOException {
    try (Link link = new Link("rxe0?peerTimeoutMs=500&heartbeatMs=50&connectTimeoutMs=0")) {
      Endpoint reader = link.domain.newEndpoint();
      Endpoint receiver = link.domain.newEndpoint();
      Region region = link.region(64);
      Transfer receive;
      try (Peer first = new Peer(reader);
          Peer second = new Peer(receiver)) {
        assertThat(first.increment(region.remote())).isEqualTo("success");
        assertThat(second.increment(region.remote())).isEqualTo("success");
        receive = receiver.receive(region);
      }
      assertFails(Reason.CONNECTION_LOST, reader.read(new RemoteRegion(4096, 64, 1), region));
      assertFails(Reason.CONNECTION_LOST, receive);
    }
  }

  @Test
  void aRegionOnAnAdoptedDomainWorksWithItsOwnersQueuePair() throws Throwable {
    SymbolLookup owner =
        SymbolLookup.libraryLookup(
            CFixtures.build("src/test/c/verbs-owner.c", "-shared", "-libverbs"), Arena.global());
    try (Link link = new Link("rxe0")) {
      Endpoint other = link.domain.newEndpoint();
      MemorySegment address = link.arena.allocate(36, 8);
      var pd =
          (MemorySegment)
              call(owner, "peer_open", FunctionDescriptor.of(ADDRESS, ADDRESS), address);
      other.connect(EndpointAddress.ofPayload(address.toArray(JAVA_BYTE)));
      address.copyFrom(MemorySegment.ofArray(other.address().payload()));
      call(owner, "peer_connect", FunctionDescriptor.ofVoid(ADDRESS), address);

      try (Domain adopted = PINDOWN.adopt(pd)) {
        assertThat(adopted.device().name()).isEqualTo("rxe0");
        assertThat(adopted.nativeHandle().orElseThrow().address()).isEqualTo(pd.address());
        Region region = adopted.register(link.region(5000).segment(), Access.REMOTE_READ);
        // By the local key, on the owner's queue pair.
        Region written = link.region(5000);
        var move =
            FunctionDescriptor.of(
                JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_INT);
        Object status =
            call(
                owner,
                "peer_move",
                move,
                IBV_WR_RDMA_WRITE,
                region.segment().address(),
                5000,
                (int) region.localKey(),
                written.address(),
                (int) written.remoteKey());
        assertThat(status).isEqualTo(0);
        assertSameBytes(written, region);
        // By the remote key, through it.
        Region read = link.region(5000);
        other.read(region.remote(), read).await(WAIT);
        assertSameBytes(read, region);
        region.close();
      }
      assertThat(call(owner, "peer_close", FunctionDescriptor.of(JAVA_INT))).isEqualTo(0);
    }
  }

  private static Object call(
      SymbolLookup library, String name, FunctionDescriptor type, Object... arguments)
      throws Throwable {
    return Linker.nativeLinker()
        .downcallHandle(library.findOrThrow(name), type)
        .invokeWithArguments(arguments);
  }

  /** The C program, connected to an endpoint. Closing kills it. */
  private static final class Peer implements AutoCloseable {
    private final Process process;

    Peer(Endpoint endpoint, String... arguments) throws IOException {
      String program = CFixtures.build("src/test/c/verbs-peer.c", "-libverbs").toString();
      ProcessBuilder builder = new ProcessBuilder(program).redirectErrorStream(true);
      builder.command().addAll(List.of(arguments));
      process = builder.start();
      endpoint.connect(EndpointAddress.ofPayload(HexFormat.of().parseHex(answer())));
      tell(HexFormat.of().formatHex(endpoint.address().payload()));
    }

    String increment(RemoteRegion region) throws IOException {
      return ask("increment", region, 0);
    }

    String ask(String command, RemoteRegion region, int immediate) throws IOException {
      tell(
          "%s %d %d %d %s"
              .formatted(
                  command,
                  region.address(),
                  region.length(),
                  region.key(),
                  Integer.toUnsignedString(immediate)));
      return answer();
    }

    private void tell(String line) throws IOException {
      process.outputWriter(US_ASCII).append(line).append('\n').flush();
    }

    private String answer() throws IOException {
      return process.inputReader(US_ASCII).readLine();
    }

    @Override
    public void close() {
      process.destroyForcibly().onExit().join();
    }
  }
}
