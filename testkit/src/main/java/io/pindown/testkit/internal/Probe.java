package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireRefusal;
import static io.pindown.testkit.internal.Violation.requireSame;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A domain, memory and endpoints with which a check sees what a device sees. For one thread. */
final class Probe implements AutoCloseable {
  /** The smallest host page, and that of scripted memory. */
  static final int PAGE = 4096;

  /** The host's page, by which real memory is mapped and protected. */
  static final int HOST_PAGE = Libc.unavailable().isPresent() ? PAGE : (int) Libc.pageSize();

  /** The length of a short message. Adapters carry such a one inside a request or a completion. */
  static final int SHORT = 32;

  static final String NO_ENDPOINTS = "no endpoints, so no bytes were moved";

  final Capabilities capabilities;
  final Domain domain;

  /** Shared, since a provider that pins nothing cannot let a peer reach a confined arena. */
  final Arena arena = Arena.ofShared();

  private final Random random;
  private final Deque<Runnable> cleanup = new ArrayDeque<>();
  private @Nullable Endpoints link;

  /** Two connected endpoints. The near one posts, and the far one is the peer. */
  record Endpoints(Endpoint near, Endpoint far) implements AutoCloseable {
    @Override
    public void close() {
      near.close();
      far.close();
    }
  }

  /** Works in a domain that the caller closes. */
  Probe(Domain domain, long seed) {
    this.domain = domain;
    capabilities = domain.device().capabilities();
    random = new Random(seed);
  }

  /** Runs a check in a new domain, and requires that all its registrations can be undone. */
  static void use(Device device, long seed, Consumer<Probe> check) {
    Domain domain = device.newDomain();
    try (domain;
        Probe probe = new Probe(domain, seed)) {
      check.accept(probe);
    }
    long left = domain.stats().registrations();
    require(left == 0, "%d closed regions are still registered.", left);
  }

  /** Returns how long the kit waits for anything before it calls that a hang. */
  static Duration timeout() {
    return Duration.ofSeconds(Long.getLong("pindown.kit.timeoutSeconds", 30));
  }

  static long await(Transfer transfer) {
    return transfer.await(timeout());
  }

  /** Waits for what should happen by itself, and passes on what it throws. */
  static <T> T await(Future<T> future, String what) {
    try {
      return future.get(timeout().toNanos(), TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      Throwable cause = e.getCause() == null ? e : e.getCause();
      throw new Violation(what + " failed: " + Violation.describe(cause), cause);
    } catch (TimeoutException e) {
      throw new Violation("%s has not come in %d s.".formatted(what, timeout().toSeconds()), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new Violation("The check was interrupted.", e);
    }
  }

  /** Runs a peer's side on a thread of its own. */
  static <T> Future<T> inBackground(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Thread.ofPlatform().daemon().name("pindown-rule-peer").start(task);
    return task;
  }

  /** Gives what must not happen the time to happen. */
  static void pause(long millis) {
    long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
    for (long left; (left = end - System.nanoTime()) > 0; ) {
      LockSupport.parkNanos(left);
    }
  }

  /** Names any bytes under a region's key, as a careless peer can. */
  static RemoteRegion range(Region region, long offset, long length) {
    RemoteRegion whole =
        region.access().isRemote()
            ? region.remote()
            : new RemoteRegion(region.address(), region.length(), region.remoteKey());
    return new RemoteRegion(whole.address() + offset, length, whole.key());
  }

  static byte[] bytes(MemorySegment segment) {
    return segment.toArray(JAVA_BYTE);
  }

  boolean grants(Access access) {
    return capabilities.access().includes(access);
  }

  /** Returns how an operation must fail that the peer refuses for this reason. */
  Reason refusal(Reason cause) {
    return capabilities.lacks().contains(Promise.FAILURE_NAMES_CAUSE)
        ? Reason.CONNECTION_LOST
        : cause;
  }

  /** Returns all of the rights to read and write that the device has. */
  Access widest() {
    Access access = Access.LOCAL_WRITE;
    access = grants(Access.REMOTE_READ) ? access.and(Access.REMOTE_READ) : access;
    return grants(Access.REMOTE_WRITE) ? access.and(Access.REMOTE_WRITE) : access;
  }

  /** Returns the least right with which {@link #fetch} uses the remote key, if it can. */
  Access readable() {
    return grants(Access.REMOTE_READ) ? Access.REMOTE_READ : Access.LOCAL_READ;
  }

  /** Allocates whole pages of random bytes. */
  MemorySegment allocate(long length) {
    MemorySegment segment = arena.allocate(length, HOST_PAGE);
    fill(segment);
    return segment;
  }

  /** Maps untouched anonymous memory until the probe closes. It needs native calls. */
  MemorySegment map(long length, int protection, int extraFlags) {
    int flags = Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS | extraFlags;
    long address = Libc.mmap(0, length, protection, flags, -1, 0);
    RawMemory.onClose(arena.scope(), () -> Libc.munmap(address, length));
    return RawMemory.view(address, length, arena);
  }

  /** Writes new random bytes, and returns them. */
  byte[] fill(MemorySegment segment) {
    byte[] bytes = new byte[(int) segment.byteSize()];
    random.nextBytes(bytes);
    segment.copyFrom(MemorySegment.ofArray(bytes));
    return bytes;
  }

  Region register(MemorySegment segment, Access access) {
    return register(segment, access, RegisterOptions.defaults());
  }

  /** Registers a region that the probe closes at the latest. */
  Region register(MemorySegment segment, Access access, RegisterOptions options) {
    Region region = domain.register(segment, access, options);
    cleanup.push(region::close);
    return region;
  }

  /** Registers random bytes for local use. */
  Region buffer(long length) {
    return register(allocate(length), Access.LOCAL_WRITE);
  }

  /** Registers random bytes with all of the rights to read and write that the device has. */
  Region exposed(long length) {
    return register(allocate(length), widest());
  }

  /** Has the probe close something at the latest, before what it made earlier. */
  void onClose(Runnable close) {
    cleanup.push(close);
  }

  /** Ends the part, after a clean refusal, if the device has no endpoints. */
  void needEndpoints() {
    if (!capabilities.endpoints()) {
      requireRefusal("A new endpoint", domain::newEndpoint, Reason.UNSUPPORTED);
      throw new Unsupported(NO_ENDPOINTS);
    }
  }

  /** Ends the part, after a clean refusal, if the device lacks these rights. */
  void needRights(Access access) {
    if (!grants(access)) {
      requireRefusal(
          "Registering for " + access + ", which is not declared,",
          () -> register(allocate(1), access),
          Reason.UNSUPPORTED);
      throw new Unsupported("no " + access);
    }
  }

  /** Ends the part if the device does not declare a feature, which the attempt must then refuse. */
  static void need(boolean declared, String feature, Runnable attempt) {
    if (!declared) {
      requireRefusal("Undeclared, " + feature, attempt, Reason.UNSUPPORTED);
      throw new Unsupported("no " + feature);
    }
  }

  Endpoint endpoint(Domain of, EndpointOptions options) {
    needEndpoints();
    Endpoint endpoint = of.newEndpoint(options);
    cleanup.push(endpoint::close);
    return endpoint;
  }

  Endpoints connect(Domain farDomain) {
    return connect(farDomain, EndpointOptions.defaults());
  }

  /** Connects new endpoints. A device without any must refuse cleanly, which ends the part. */
  Endpoints connect(Domain farDomain, EndpointOptions options) {
    Endpoint near = endpoint(domain, options);
    Endpoint far = endpoint(farDomain, options);
    near.connect(far.address());
    far.connect(near.address());
    return new Endpoints(near, far);
  }

  /** Requires that a message gets from one endpoint to another. */
  void requireDelivers(Endpoint from, Endpoint to, String what) {
    try (Region source = buffer(SHORT);
        Region target = buffer(SHORT)) {
      Transfer receive = to.receive(target);
      await(from.send(source));
      await(receive);
      requireSame(bytes(source.segment()), bytes(target.segment()), what);
    } catch (PindownException e) {
      throw new Violation(what + " failed: " + Violation.describe(e), e);
    }
  }

  /** Returns the connection for transfers that should succeed. */
  Endpoints link() {
    if (link == null) {
      link = connect(domain);
    }
    return link;
  }

  /** Moves a region's bytes into another by its local key. */
  void send(Region source, Region target) {
    long most = capabilities.maxMessageLength();
    for (long done = 0, count; done < source.length(); done += count) {
      count = Math.min(most, source.length() - done);
      Transfer receive = link().far.receive(target.slice(done, count));
      await(link().near.send(source.slice(done, count)));
      long received = await(receive);
      require(received == count, "A send of %d bytes was received as %d.", count, received);
    }
  }

  /** Returns the bytes that the device finds in a region, by the remote key if that may read. */
  byte[] fetch(Region region) {
    try (Region copy = buffer(region.length())) {
      if (region.access().includes(Access.REMOTE_READ)) {
        await(link().near.read(region.remote(), copy));
      } else {
        send(region, copy);
      }
      return bytes(copy.segment());
    }
  }

  /** Requires that the device reads what the program sees. */
  void requireReads(Region region, String what) {
    requireSame(bytes(region.segment()), fetch(region), what + ", as the device reads it");
  }

  /** Requires that each side sees what the other writes, as far as the region's rights go. */
  void requireTrue(Region region, String what) {
    fill(region.segment());
    requireReads(region, what);
    if (region.access().includes(Access.LOCAL_WRITE)) {
      try (Region source = buffer(region.length())) {
        if (region.access().includes(Access.REMOTE_WRITE)) {
          await(link().near.write(source, region.remote()));
        } else {
          send(source, region);
        }
        requireSame(
            bytes(source.segment()), bytes(region.segment()), what + ", as the device wrote it");
      }
    }
  }

  /**
   * Requires that a peer in the far domain can use neither of these rights on a range, and that
   * trying changes no byte on either side.
   */
  void requireDenied(Domain far, RemoteRegion range, Access uses, MemorySegment near, String what) {
    if (!uses.includes(Access.REMOTE_READ) && !uses.includes(Access.REMOTE_WRITE)) {
      requireRefusal(
          "A right that is not declared",
          () -> register(near, Access.REMOTE_READ.and(Access.REMOTE_WRITE)),
          Reason.UNSUPPORTED);
      throw new Unsupported("no remote rights");
    }
    byte[] before = bytes(near);
    try (Region local = buffer(range.length())) {
      byte[] localBefore = bytes(local.segment());
      if (uses.includes(Access.REMOTE_READ)) {
        try (Endpoints doomed = connect(far)) {
          Transfer read = doomed.near.read(range, local);
          requireRefusal("A read " + what, () -> await(read), refusal(Reason.ACCESS_DENIED));
        }
        requireSame(localBefore, bytes(local.segment()), "The target of a refused read " + what);
      }
      if (uses.includes(Access.REMOTE_WRITE)) {
        try (Endpoints doomed = connect(far)) {
          Transfer write = doomed.near.write(local, range);
          requireRefusal("A write " + what, () -> await(write), refusal(Reason.ACCESS_DENIED));
        }
        requireSame(before, bytes(near), "The memory under a refused write " + what);
      }
    }
  }

  @Override
  public void close() {
    try (arena) {
      cleanup.forEach(Runnable::run);
    }
  }
}
