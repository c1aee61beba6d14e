package io.pindown.it.fabric;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.core.PindownBuilder;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;

/** Two connected endpoints in one domain of this process. */
final class Pair implements AutoCloseable {
  static final Duration WAIT = Duration.ofSeconds(60);
  static final Access ALL = Access.REMOTE_READ.and(Access.REMOTE_WRITE).and(Access.REMOTE_ATOMIC);

  final Arena arena = Arena.ofShared();
  final Device device;
  final Domain domain;
  final Endpoint near;
  final Endpoint far;

  Pair(String options) {
    device = pindown().open("fabric:tcp?" + options);
    domain = device.newDomain();
    near = domain.newEndpoint();
    far = domain.newEndpoint();
    near.connect(far.address());
    far.connect(near.address());
  }

  Pair() {
    this("peerTimeoutMs=60000");
  }

  static Pindown pindown() {
    // Tests leave their regions for the domain to close.
    return PindownBuilder.create().onLeak(_ -> {}).build();
  }

  Region region(long length) {
    return domain.register(arena.allocate(length, Long.BYTES), ALL);
  }

  static PindownException failure(Transfer transfer) {
    return assertThrows(PindownException.class, () -> transfer.await(WAIT));
  }

  static void assertSame(MemorySegment actual, MemorySegment expected) {
    assertThat(actual.mismatch(expected)).as("the first byte that differs").isEqualTo(-1);
  }

  @Override
  public void close() {
    device.close();
    arena.close();
  }
}
