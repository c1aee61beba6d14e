package io.pindown.cli.internal.verify;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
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
      checkRevocation(domain, buffers);
      try (RegionCache cache = domain.newCache()) {
        checkPath("cache", domain, buffers, cache::acquire);
        checkHit(cache, buffers.source());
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

  private void checkRevocation(Domain domain, Buffers buffers) {
    if (skipped("direct", "revoke", Access.REMOTE_READ)) {
      return;
    }
    long length = Math.min(size, 64);
    try (Region target = domain.register(buffers.target().asSlice(0, length), Access.LOCAL_WRITE);
        Loop loop = Loop.open(domain)) {
      RemoteRegion revoked;
      try (Region source =
          domain.register(buffers.source().asSlice(0, length), Access.REMOTE_READ)) {
        revoked = source.remote();
      }
      check(
          "direct",
          "revoke",
          "the key of a closed region is refused",
          () -> {
            try {
              loop.near().read(revoked, target).await(timeout);
              return Optional.of("the key of a closed region still works");
            } catch (PindownException e) {
              return problemIf(e.reason() != Reason.ACCESS_DENIED, Failures.message(e));
            }
          });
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
