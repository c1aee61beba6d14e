package io.pindown.cli.internal.verify;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.memory.TestPattern;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.verify.VerifyReport.Check;
import io.pindown.cli.internal.verify.VerifyReport.Status;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.function.ToLongBiFunction;

/**
 * The checks of {@code verify}. Wrong bytes and failed transfers are findings. A refused
 * registration is thrown instead: it tells of a limit, not of a faulty device.
 */
final class Verifier {
  /** Unregistered bytes on both sides of the target. Odd, so that no buffer starts on a page. */
  private static final int MARGIN = 509;

  /** The length of a region whose key is checked. It lies between other registered bytes. */
  private static final int KEYED = 64;

  private static final int LARGEST_HOST_PAGE = 64 << 10;

  // The margins differ. With one pattern, an overrun would overwrite a margin with equal bytes.
  private static final TestPattern BEFORE = new TestPattern(-1);
  private static final TestPattern AFTER = new TestPattern(-2);

  private final Device device;
  private final long size;
  private final Terminal terminal;
  private final Duration timeout;
  private final List<Check> checks = new ArrayList<>();

  /** The two buffers and the margins, in one allocation to touch as few huge pages as can be. */
  private record Buffers(
      MemorySegment source, MemorySegment before, MemorySegment target, MemorySegment after) {
    static Buffers allocate(Arena arena, long size) {
      MemorySegment all = arena.allocate(2 * size + 3 * MARGIN, 4096);
      return new Buffers(
          all.asSlice(MARGIN, size),
          all.asSlice(MARGIN + size, MARGIN),
          all.asSlice(2 * MARGIN + size, size),
          all.asSlice(2 * MARGIN + 2 * size));
    }
  }

  Verifier(Device device, long size, Terminal terminal) {
    this.device = device;
    this.size = size;
    this.terminal = terminal;
    // Ample even for Soft-RoCE on an emulated processor.
    this.timeout = Duration.ofSeconds(30 + (size >> 19));
  }

  List<Check> run() {
    try (Arena arena = Arena.ofShared();
        Domain domain = device.newDomain()) {
      terminal.progress("Allocating two buffers of " + Sizes.format(size));
      Buffers buffers = Buffers.allocate(arena, size);
      checkPath("direct", domain, buffers, domain::register);
      MemorySegment small = arena.allocate(3 * KEYED);
      checkKey(
          "direct", domain, () -> domain.register(small.asSlice(KEYED, KEYED), Access.REMOTE_READ));
      try (RegionCache cache = domain.newCache()) {
        checkPath("cache", domain, buffers, cache::acquire);
        checkHit(cache, buffers.source());
        cache.flush();
        cache.acquire(small, ifOffered(Access.REMOTE_READ)).close();
        checkKey("cache", domain, () -> cache.acquire(small, KEYED, KEYED, Access.REMOTE_READ));
      }
      PoolOptions onePage = PoolOptions.defaults().withMaxBytes(LARGEST_HOST_PAGE);
      try (RegionPool pool = domain.newPool(ifOffered(Access.REMOTE_READ), onePage);
          Region _ = pool.allocate(KEYED)) {
        checkKey("pool", domain, () -> pool.allocate(KEYED));
      }
      long left = domain.stats().registrations();
      check(
          "domain",
          "release",
          "nothing is left registered",
          () -> problemIf(left != 0, Words.count(left, "registration") + " could not be released"));
    }
    return List.copyOf(checks);
  }

  private void checkPath(
      String path,
      Domain domain,
      Buffers buffers,
      BiFunction<MemorySegment, Access, Region> registrar) {
    TestPattern pattern = new TestPattern(checks.size());
    pattern.fill(buffers.source());
    terminal.progress(path + ": registering");
    try (Region source = registrar.apply(buffers.source(), ifOffered(Access.REMOTE_READ));
        Region target = registrar.apply(buffers.target(), ifOffered(Access.REMOTE_WRITE))) {
      check(
          path,
          "register",
          "keys %s and %s; contents unchanged"
              .formatted(Words.hex(source.remoteKey()), Words.hex(target.remoteKey())),
          () -> pattern.difference(buffers.source()).map(where -> "after registering, " + where));
      checkTransfer(
          path, "send", Access.LOCAL_WRITE, domain, buffers, (a, b) -> send(a, b, source, target));
      checkTransfer(
          path,
          "read",
          Access.REMOTE_READ,
          domain,
          buffers,
          (a, _) -> a.read(source.remote(), target).await(timeout));
      checkTransfer(
          path,
          "write",
          Access.REMOTE_WRITE,
          domain,
          buffers,
          (a, _) -> a.write(source, target.remote()).await(timeout));
    }
  }

  private void checkTransfer(
      String path,
      String name,
      Access needed,
      Domain domain,
      Buffers buffers,
      ToLongBiFunction<Endpoint, Endpoint> transfer) {
    if (skipped(path, name, needed)) {
      return;
    }
    // Written after registration, so that a key to a stale copy of the pages shows.
    TestPattern pattern = new TestPattern(checks.size());
    pattern.fill(buffers.source());
    pattern.fillWithOpposite(buffers.target());
    BEFORE.fill(buffers.before());
    AFTER.fill(buffers.after());
    try (Loop loop = Loop.open(domain)) {
      check(
          path,
          name,
          Sizes.format(size) + " arrived intact",
          () -> {
            long moved = transfer.applyAsLong(loop.near(), loop.far());
            return problemIf(moved != size, "the device reports " + Sizes.format(moved) + " moved")
                .or(() -> pattern.difference(buffers.target()))
                .or(() -> pattern.difference(buffers.source()).map(at -> "in the source, " + at))
                .or(() ->
                    BEFORE.difference(buffers.before()).map(_ -> "bytes before the target changed"))
                .or(() ->
                    AFTER.difference(buffers.after()).map(_ -> "bytes after the target changed"));
          });
    }
  }

  private long send(Endpoint sender, Endpoint receiver, Region source, Region target) {
    long moved = 0;
    for (long offset = 0; offset < size; ) {
      long length = Math.min(size - offset, device.capabilities().maxMessageLength());
      Transfer received = receiver.receive(target.slice(offset, length));
      sender.send(source.slice(offset, length)).await(timeout);
      moved += received.await(timeout);
      offset += length;
    }
    return moved;
  }

  /** Checks that a key opens only its region, and nothing once the bytes have their next one. */
  private void checkKey(String path, Domain domain, Supplier<Region> regions) {
    boolean skipped = skipped(path, "bounds", Access.REMOTE_READ);
    if (skipped(path, "revoke", Access.REMOTE_READ) || skipped) {
      return;
    }
    try (Arena arena = Arena.ofShared();
        Region target = domain.register(arena.allocate(KEYED), Access.LOCAL_WRITE)) {
      RemoteRegion key;
      try (Region region = regions.get()) {
        key = region.remote();
        check(
            path,
            "bounds",
            "the key opens its region, and not the byte on either side",
            () -> {
              read(domain, key, target);
              return problemIfOpen(
                      domain, byteAt(key, -1), target, "the key opens the byte before its region")
                  .or(() ->
                      problemIfOpen(
                          domain,
                          byteAt(key, KEYED),
                          target,
                          "the key opens the byte after its region"));
            });
      }
      check(
          path,
          "revoke",
          "the key of a closed region is refused",
          () -> {
            try (Region next = regions.get()) {
              read(domain, next.remote(), target);
              return problemIfOpen(domain, key, target, "the key of a closed region still works");
            }
          });
    }
  }

  private static RemoteRegion byteAt(RemoteRegion region, long offset) {
    return new RemoteRegion(region.address() + offset, 1, region.key());
  }

  private Optional<String> problemIfOpen(
      Domain domain, RemoteRegion bytes, Region target, String problem) {
    try {
      read(domain, bytes, target);
      return Optional.of(problem);
    } catch (PindownException e) {
      // On an iWARP adapter a refusal shows only as the end of the connection.
      boolean refused =
          e.reason() == Reason.ACCESS_DENIED
              || (e.reason() == Reason.CONNECTION_LOST
                  && device.capabilities().lacks().contains(Promise.FAILURE_NAMES_CAUSE));
      return problemIf(!refused, Failures.message(e));
    }
  }

  private void read(Domain domain, RemoteRegion source, Region target) {
    try (Loop loop = Loop.open(domain)) {
      loop.near().read(source, target).await(timeout);
    }
  }

  private void checkHit(RegionCache cache, MemorySegment memory) {
    Access access = ifOffered(Access.REMOTE_READ);
    try (Region whole = cache.acquire(memory, access)) {
      long misses = cache.stats().misses();
      try (Region half = cache.acquire(memory.asSlice(size / 2), access)) {
        boolean hit = cache.stats().misses() == misses && half.localKey() == whole.localKey();
        check(
            "cache",
            "hit",
            "a slice reuses the registration",
            () -> problemIf(!hit, "a slice of a cached buffer was registered again"));
      }
    }
  }

  private void check(String path, String name, String success, Supplier<Optional<String>> problem) {
    terminal.progress(path + ": " + name);
    Optional<String> found;
    try {
      found = problem.get();
    } catch (PindownException e) {
      found = Optional.of(Failures.message(e));
    }
    checks.add(
        new Check(
            path, name, found.isEmpty() ? Status.PASSED : Status.FAILED, found.orElse(success)));
  }

  private boolean skipped(String path, String name, Access needed) {
    Optional<String> why =
        problemIf(
                !device.capabilities().endpoints(),
                "the device has no endpoints to move bytes with")
            .or(() -> problemIf(!offers(needed), "the device does not grant " + needed));
    why.ifPresent(reason -> checks.add(new Check(path, name, Status.SKIPPED, reason)));
    return why.isPresent();
  }

  private boolean offers(Access access) {
    return device.capabilities().access().includes(access);
  }

  private Access ifOffered(Access access) {
    return offers(access) ? access : Access.LOCAL_WRITE;
  }

  private static Optional<String> problemIf(boolean wrong, String problem) {
    return wrong ? Optional.of(problem) : Optional.empty();
  }

  /**
   * Two endpoints that are connected to each other. Each check has its own, since a failure breaks
   * it.
   */
  private record Loop(Endpoint near, Endpoint far) implements AutoCloseable {
    static Loop open(Domain domain) {
      // If this throws, closing the domain closes what was made.
      Loop loop = new Loop(domain.newEndpoint(), domain.newEndpoint());
      loop.near.connect(loop.far.address());
      loop.far.connect(loop.near.address());
      return loop;
    }

    @Override
    public void close() {
      near.close();
      far.close();
    }
  }
}
