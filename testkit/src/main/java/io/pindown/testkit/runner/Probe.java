package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.requireEqual;
import static io.pindown.testkit.runner.Violation.requireRefusal;
import static io.pindown.testkit.runner.Violation.requireSame;
import static io.pindown.testkit.runner.Violation.requireSuccess;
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
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Memory and endpoints in a domain, through which a check sees what a device sees. One thread. */
@SuppressWarnings("NullAway.Init") // run sets the fields
class Probe {
  /** The smallest host page, and that of scripted memory. */
  static final int PAGE = 4096;

  /** The host's page, by which real memory is mapped and protected. */
  static final long HOST_PAGE = Libc.unavailable().isPresent() ? PAGE : Libc.pageSize();

  static final long HUGE_PAGE = 2L << 20;

  /** The length of a short message. Adapters carry such a one inside a request or a completion. */
  static final int SHORT = 32;

  static final Access READ_AND_WRITE = Access.REMOTE_READ.and(Access.REMOTE_WRITE);
  static final String NO_ENDPOINTS = "no endpoints, so no bytes were moved";

  /** Two connected endpoints. The near one posts, and the far one is the peer. */
  record Link(Endpoint near, Endpoint far) implements AutoCloseable {
    @Override
    public void close() {
      near.close();
      far.close();
    }
  }

  final Random random = new Random();
  Device device;
  Capabilities capabilities;
  Domain domain;
  Arena arena;
  private final List<AutoCloseable> owned = new ArrayList<>();
  private @Nullable Link link;

  /** Runs a check with a new arena, and then closes all that it has made, the newest first. */
  final void run(Supplier<Domain> in, Runnable check) {
    int older = owned.size();
    try (Arena fresh = Arena.ofShared();
        AutoCloseable _ = () -> closeAllBut(older)) {
      moveTo(in.get());
      arena = fresh;
      check.run();
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw Violation.failed("Closing", e);
    }
  }

  private void closeAllBut(int oldest) throws Exception {
    while (owned.size() > oldest) {
      owned.removeLast().close();
    }
  }

  final void moveTo(Domain next) {
    domain = next;
    device = next.device();
    capabilities = device.capabilities();
    link = null;
  }

  /** Closes something at the end of the running check, at the latest. */
  final <T extends AutoCloseable> T own(T resource) {
    owned.add(resource);
    return resource;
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
      throw Violation.failed(what, Objects.requireNonNullElse(e.getCause(), e));
    } catch (TimeoutException e) {
      throw new Violation("%s has not come in %d s.".formatted(what, timeout().toSeconds()), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new Violation("The check was interrupted.", e);
    }
  }

  /** Runs a peer's side on a thread of its own. */
  static Future<?> inBackground(Runnable work) {
    return CompletableFuture.runAsync(
        work, Thread.ofPlatform().daemon().name("pindown-rule-peer")::start);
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
    long start = region.access().isRemote() ? region.remote().address() : region.address();
    return new RemoteRegion(start + offset, length, region.remoteKey());
  }

  static RemoteRegion whole(Region region) {
    return range(region, 0, region.length());
  }

  static MemorySegment copy(MemorySegment bytes) {
    return MemorySegment.ofArray(bytes.toArray(JAVA_BYTE));
  }

  final boolean grants(Access access) {
    return capabilities.access().includes(access);
  }

  /** Returns all of the rights to read and write that the device has. */
  final Access widest() {
    return Stream.of(Access.REMOTE_READ, Access.REMOTE_WRITE)
        .filter(this::grants)
        .reduce(Access.LOCAL_WRITE, Access::and);
  }

  /** Returns the least right with which {@link #fetch} uses the remote key, if it can. */
  final Access readable() {
    return grants(Access.REMOTE_READ) ? Access.REMOTE_READ : Access.LOCAL_READ;
  }

  /** Allocates random bytes at the start of a page. */
  final MemorySegment allocate(long length) {
    MemorySegment memory = arena.allocate(length, HOST_PAGE);
    fill(memory);
    return memory;
  }

  /** Maps untouched pages, which take memory only once they are touched. It needs native calls. */
  final MemorySegment map(long length) {
    return map(length, Libc.PROT_READ | Libc.PROT_WRITE);
  }

  final MemorySegment map(long length, int protection) {
    int flags = Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS | Libc.MAP_NORESERVE;
    long address = Libc.mmap(0, length, protection, flags, -1, 0);
    RawMemory.onClose(arena.scope(), () -> Libc.munmap(address, length));
    return RawMemory.view(address, length, arena);
  }

  /** Writes new random bytes, and returns a copy of them. */
  final MemorySegment fill(MemorySegment memory) {
    byte[] bytes = new byte[(int) memory.byteSize()];
    random.nextBytes(bytes);
    return copy(memory.copyFrom(MemorySegment.ofArray(bytes)));
  }

  /** Returns memory that outlives its arena, so that a late access shows instead of crashing. */
  static MemorySegment view(MemorySegment memory, Arena brief) {
    return RawMemory.view(memory.address(), memory.byteSize(), brief);
  }

  final Region register(MemorySegment memory, Access access) {
    return own(domain.register(memory, access));
  }

  /** Registers random bytes for local use. */
  final Region buffer(long length) {
    return register(allocate(length), Access.LOCAL_WRITE);
  }

  /** Registers random bytes with the {@link #widest} rights. */
  final Region exposed(long length) {
    return expose(allocate(length));
  }

  final Region expose(MemorySegment memory) {
    return register(memory, widest());
  }

  /** Ends the part if the device does not declare a feature, which the attempt must then refuse. */
  static void need(boolean declared, String lack, Runnable attempt) {
    if (!declared) {
      requireRefusal("With " + lack + ", an attempt", attempt, Reason.UNSUPPORTED);
      throw new Skip(Note.Kind.REFUSED, lack);
    }
  }

  final void needEndpoints() {
    need(capabilities.endpoints(), NO_ENDPOINTS, domain::newEndpoint);
  }

  final void needRights(Access access) {
    need(grants(access), "no " + access, () -> register(allocate(1), access));
  }

  /** Ends the part if the device refuses what it has no way to declare. */
  static <T> T unlessUnsupported(String lack, Supplier<T> attempt) {
    try {
      return attempt.get();
    } catch (PindownException e) {
      throw e.reason() == Reason.UNSUPPORTED ? new Skip(Note.Kind.REFUSED, lack) : e;
    }
  }

  final Link connect(Domain farDomain, EndpointOptions options) {
    needEndpoints();
    Endpoint near = own(domain.newEndpoint(options));
    Endpoint far = own(farDomain.newEndpoint(options));
    near.connect(far.address());
    far.connect(near.address());
    return new Link(near, far);
  }

  final Link connect() {
    return connect(domain, EndpointOptions.defaults());
  }

  /** Returns the check's usual connection, which is made on first use. */
  final Link link() {
    if (link == null) {
      link = connect();
    }
    return link;
  }

  final Endpoint near() {
    return link().near;
  }

  final Endpoint far() {
    return link().far;
  }

  /** Requires that a message gets from one endpoint to another. */
  final void requireDelivers(Endpoint from, Endpoint to, String what) {
    Region source = buffer(SHORT);
    Region target = buffer(SHORT);
    requireSuccess(what, () -> send(from, source, to, target));
    requireSame(source, target, what);
  }

  /** Moves a region's bytes into another by their local keys. */
  final void send(Region source, Region target) {
    send(near(), source, far(), target);
  }

  private void send(Endpoint from, Region source, Endpoint to, Region target) {
    for (long done = 0, count; done < source.length(); done += count) {
      count = Math.min(capabilities.maxMessageLength(), source.length() - done);
      Transfer receive = to.receive(target.slice(done, count));
      await(from.send(source.slice(done, count)));
      requireEqual(count, await(receive), "The length of a received message");
    }
  }

  /** Returns the bytes that the device finds in a region, by the remote key if that may read. */
  final MemorySegment fetch(Region region) {
    try (Region target = buffer(region.length())) {
      if (region.access().includes(Access.REMOTE_READ)) {
        await(near().read(region.remote(), target));
      } else {
        send(region, target);
      }
      return copy(target.segment());
    }
  }

  /** Requires that each side sees what the other writes, as far as the region's rights go. */
  final void requireTrue(Region region, String what) {
    requireSame(fill(region.segment()), fetch(region), what + ", as the device reads it");
    if (region.access().includes(Access.LOCAL_WRITE)) {
      try (Region source = buffer(region.length())) {
        if (region.access().includes(Access.REMOTE_WRITE)) {
          await(near().write(source, region.remote()));
        } else {
          send(source, region);
        }
        requireSame(source, region, what + ", as the device wrote it");
      }
    }
  }

  static void requireFails(String what, Transfer transfer, Reason... reasons) {
    requireRefusal(what, () -> await(transfer), reasons);
  }

  /** Requires that a peer can neither read nor write a range, behind which this memory lies. */
  final void requireDenied(RemoteRegion range, MemorySegment memory, String how) {
    requireDenied(domain, widest(), range, memory, how);
  }

  /** Requires that these uses of a range fail through a domain, and change neither side's bytes. */
  final void requireDenied(
      Domain far, Access uses, RemoteRegion range, MemorySegment memory, String how) {
    need(uses.isRemote(), "no remote rights", () -> register(memory, READ_AND_WRITE));
    boolean named = !capabilities.lacks().contains(Promise.FAILURE_NAMES_CAUSE);
    Reason denied = named ? Reason.ACCESS_DENIED : Reason.CONNECTION_LOST;
    try (Region local = buffer(range.length())) {
      if (uses.includes(Access.REMOTE_READ)) {
        MemorySegment before = copy(local.segment());
        try (Link doomed = connect(far, EndpointOptions.defaults())) {
          requireFails("A read " + how, doomed.near.read(range, local), denied);
        }
        requireSame(before, local.segment(), "The target of a refused read " + how);
      }
      if (uses.includes(Access.REMOTE_WRITE)) {
        MemorySegment before = copy(memory);
        try (Link doomed = connect(far, EndpointOptions.defaults())) {
          requireFails("A write " + how, doomed.near.write(local, range), denied);
        }
        requireSame(before, memory, "The memory under a refused write " + how);
      }
    }
  }
}
