package io.pindown.it.efa;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.Transfer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** The stand-in's adapter with one domain. Closing it closes all that it made. */
final class Host implements AutoCloseable {
  static final Duration WAIT = Duration.ofSeconds(30);
  static final String GENERATION = System.getenv().getOrDefault("FAKE_EFA_GENERATION", "write");
  static final boolean READS = !GENERATION.equals("send");
  static final boolean WRITES = GENERATION.equals("write");

  /** With these options, only the adapter's own report can end a connection in time. */
  static final String PATIENT = "peerTimeoutMs=3600000";

  final Device device;
  final Domain domain;
  private final Arena arena = Arena.ofShared();
  private final List<AutoCloseable> owned = new ArrayList<>();

  /** Two connected endpoints. */
  record Pair(Endpoint near, Endpoint far) {}

  Host(String options) {
    device = Pindown.load().open("fabric:efa?" + options);
    domain = device.newDomain();
  }

  /** Returns a region of zeros that peers may read and write. */
  Region zeros(long length) {
    Access access = Access.REMOTE_READ.and(Access.REMOTE_WRITE);
    return own(domain.register(arena.allocate(length, 8), access));
  }

  Region random(int length, int seed) {
    Region region = zeros(length);
    region.segment().copyFrom(MemorySegment.ofArray(randomBytes(length, seed)));
    return region;
  }

  Endpoint endpoint(EndpointOptions options) {
    return own(domain.newEndpoint(options));
  }

  Pair pair(EndpointOptions options) {
    Pair pair = new Pair(endpoint(options), endpoint(options));
    pair.near.connect(pair.far.address());
    pair.far.connect(pair.near.address());
    return pair;
  }

  <T extends AutoCloseable> T own(T resource) {
    owned.add(resource);
    return resource;
  }

  static byte[] randomBytes(int length, int seed) {
    byte[] bytes = new byte[length];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }

  static byte[] bytes(Region region) {
    return region.segment().toArray(JAVA_BYTE);
  }

  /** Asserts why a transfer fails, and returns the message. */
  static String failure(Reason reason, Transfer transfer) {
    PindownException failure = assertThrows(PindownException.class, () -> transfer.await(WAIT));
    assertThat(failure.reason()).as(failure.getMessage()).isEqualTo(reason);
    return failure.getMessage();
  }

  @Override
  public void close() throws Exception {
    for (AutoCloseable resource : owned.reversed()) {
      resource.close();
    }
    device.close();
    arena.close();
  }
}
