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
                region.address(),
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

    Peer(Endpoint endpoint) throws IOException {
      String program = CFixtures.build("src/test/c/verbs-peer.c", "-libverbs").toString();
      process = new ProcessBuilder(program).redirectErrorStream(true).start();
      endpoint.connect(EndpointAddress.ofPayload(HexFormat.of().parseHex(answer())));
      tell(HexFormat.of().formatHex(endpoint.address().payload()));
    }

    String increment(RemoteRegion region) throws IOException {
      tell(region.address() + " " + region.length() + " " + region.key());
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
