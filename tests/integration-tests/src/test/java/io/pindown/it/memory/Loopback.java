package io.pindown.it.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import org.junit.jupiter.api.function.Executable;

/** A device that reads and writes by its own keys, to show what a peer would see. */
final class Loopback implements AutoCloseable {
  static final Duration WAIT = Duration.ofMinutes(1);
  static final Access READ_WRITE = Access.REMOTE_READ.and(Access.REMOTE_WRITE);

  private static final Pindown PINDOWN = Pindown.load();

  final Device device;
  final Domain domain;
  private Endpoint near;
  private Endpoint far;

  Loopback(String name, String... options) {
    this(PINDOWN.open(named(name, options)), DomainOptions.defaults());
  }

  Loopback(Device device, DomainOptions options) {
    this.device = device;
    domain = device.newDomain(options);
  }

  /** Asserts that something is refused, and returns the message. */
  static String refused(Reason reason, Executable call) {
    PindownException refusal = assertThrows(PindownException.class, call);
    assertThat(refusal.reason()).as(refusal.getMessage()).isEqualTo(reason);
    return refusal.getMessage();
  }

  private static String named(String name, String... options) {
    return options.length == 0
        ? name
        : name + (name.contains("?") ? "&" : "?") + String.join("&", options);
  }

  Region register(MemorySegment segment, Access access) {
    return domain.register(segment, access);
  }

  byte[] read(Region source) {
    return read(source.remote());
  }

  byte[] read(RemoteRegion source) {
    try (Arena arena = Arena.ofShared();
        Region target = register(scratch(arena, source.length()), Access.LOCAL_WRITE)) {
      connect();
      await(near.read(source, target));
      return target.segment().toArray(JAVA_BYTE);
    }
  }

  void write(RemoteRegion target, byte[] bytes) {
    try (Arena arena = Arena.ofShared();
        Region source = register(scratch(arena, bytes.length), Access.LOCAL_READ)) {
      source.segment().copyFrom(MemorySegment.ofArray(bytes));
      connect();
      await(near.write(source, target));
    }
  }

  void send(Region source, Region target) {
    connect();
    Transfer receive = far.receive(target);
    await(near.send(source));
    await(receive);
  }

  /** Whole pages, so that a guard's flag on them shows on no neighbour. */
  private static MemorySegment scratch(Arena arena, long length) {
    return arena.allocate((length + Pages.P - 1) & -Pages.P, Pages.P).asSlice(0, length);
  }

  private void connect() {
    if (near == null) {
      near = domain.newEndpoint();
      far = domain.newEndpoint();
      near.connect(far.address());
      far.connect(near.address());
    }
  }

  private void await(Transfer transfer) {
    try {
      transfer.await(WAIT);
    } catch (PindownException e) {
      near.close();
      far.close();
      near = null;
      throw e;
    }
  }

  @Override
  public void close() {
    device.close();
  }
}
