package io.pindown.it.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.Transfer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.assertj.core.api.AbstractThrowableAssert;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Two connected endpoints in one domain, and memory to move between them. */
final class Link implements AutoCloseable {
  static final Pindown PINDOWN = Pindown.load();
  static final Duration WAIT = Duration.ofSeconds(30);
  static final Access READ_WRITE = Access.REMOTE_READ.and(Access.REMOTE_WRITE);

  final Arena arena = Arena.ofShared();
  final Device device;
  final Domain domain;
  final Endpoint near;
  final Endpoint far;
  private final SplittableRandom random = new SplittableRandom(1);
  private final List<Region> buffers = new ArrayList<>();
  private RegionPool pool;

  Link(String name) {
    this(name, EndpointOptions.defaults());
  }

  Link(String name, EndpointOptions options) {
    device = PINDOWN.open(name);
    domain = device.newDomain();
    near = domain.newEndpoint(options);
    far = domain.newEndpoint(options);
    near.connect(far.address());
    far.connect(near.address());
  }

  /** Returns a region of random bytes, unlike those of any other, with every right. */
  Region region(int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return domain.register(arena.allocateFrom(JAVA_BYTE, bytes), READ_WRITE);
  }

  /** Returns a pool's buffer of random bytes. Only such a buffer is ever sent inline. */
  Region pooled(int length) {
    if (pool == null) {
      pool = domain.newPool(READ_WRITE);
    }
    Region buffer = pool.allocate(length);
    buffers.add(buffer);
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    buffer.segment().copyFrom(MemorySegment.ofArray(bytes));
    return buffer;
  }

  static void assertSameBytes(Region actual, Region expected) {
    assertSameBytes(actual.segment(), expected.segment());
  }

  static void assertSameBytes(MemorySegment actual, MemorySegment expected) {
    assertThat(actual.mismatch(expected)).as("first differing byte").isEqualTo(-1);
  }

  static AbstractThrowableAssert<?, PindownException> assertFails(
      Reason reason, Transfer transfer) {
    return assertFails(reason, () -> transfer.await(WAIT));
  }

  static AbstractThrowableAssert<?, PindownException> assertFails(
      Reason reason, ThrowingCallable call) {
    PindownException failure = catchThrowableOfType(PindownException.class, call);
    assertThat(failure).as("a failure with reason %s", reason).isNotNull();
    assertThat(failure.reason()).as("%s", failure).isEqualTo(reason);
    return assertThat(failure);
  }

  @Override
  public void close() {
    buffers.forEach(Region::close);
    arena.close();
    device.close();
  }
}
