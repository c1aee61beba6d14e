package io.pindown.driver.sim;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.RegisterOptions;
import io.pindown.driver.sim.End.Outcome;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.Work.Opcode;
import io.pindown.testsupport.Facilities;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Random;

/** A simulated device with two connected ends, driven without the core. */
final class Rig implements AutoCloseable {
  static final Access ALL = Access.REMOTE_READ.and(Access.REMOTE_WRITE);

  final Arena arena = Arena.ofShared();
  final DriverDevice device;
  final DriverDomain domain;
  final End a;
  final End b;

  Rig(String options) {
    this(new SimulatorDriver(), options);
  }

  Rig(SimulatorDriver driver, String options) {
    this(open(driver, options));
  }

  Rig(DriverDevice device) {
    this.device = device;
    domain = device.newDomain();
    a = new End(domain);
    b = new End(domain);
    a.connect(b.address());
    b.connect(a.address());
  }

  static DriverDevice open(SimulatorDriver driver, String options) {
    try {
      return driver.open("sim", DeviceOptions.parse(options), List::of);
    } catch (PindownException e) {
      Facilities.require(e.reason() != Reason.UNAVAILABLE, "io_uring: " + e.getMessage());
      throw e;
    }
  }

  static byte[] fill(MemorySegment segment, long seed) {
    byte[] bytes = new byte[(int) segment.byteSize()];
    new Random(seed).nextBytes(bytes);
    segment.copyFrom(MemorySegment.ofArray(bytes));
    return bytes;
  }

  static byte[] bytes(MemorySegment segment) {
    return segment.toArray(ValueLayout.JAVA_BYTE);
  }

  Buffer register(MemorySegment segment, Access access) {
    return register(segment, access, RegisterOptions.defaults());
  }

  Buffer register(MemorySegment segment, Access access, RegisterOptions options) {
    RegionRequest request =
        new RegionRequest(segment.address(), segment.byteSize(), access, options);
    return new Buffer(segment, domain.register(request));
  }

  Buffer allocate(long length) {
    return register(arena.allocate(length), ALL);
  }

  /** Returns what the device sees behind a buffer's remote key. */
  byte[] fetch(Buffer source) {
    Buffer target = allocate(source.segment.byteSize());
    post(a, Opcode.READ, target, source).succeeds();
    target.keys.deregister();
    return bytes(target.segment);
  }

  static Outcome post(End end, Opcode opcode, Buffer local, Buffer remote) {
    return end.post(opcode, local, remote);
  }

  @Override
  public void close() {
    a.close();
    b.close();
    domain.close();
    device.close();
    arena.close();
  }

  record Buffer(MemorySegment segment, DriverRegion keys) {}
}
