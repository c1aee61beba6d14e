package io.pindown.cli.internal.verify;

import io.pindown.Access;
import io.pindown.Capabilities;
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

  private final Domain domain;
  private final Capabilities capabilities;
  private final Arena arena;
  private final long size;
  private final Terminal terminal;
  private final Duration timeout;
  private final MemorySegment source;
  private final MemorySegment before;
  private final MemorySegment target;
  private final MemorySegment after;
  private final List<Check> checks = new ArrayList<>();

  /** Where the regions of the current checks come from. */
  private String path = "direct";

  Verifier(Domain domain, Arena arena, long size, Terminal terminal) {
    this.domain = domain;
    this.arena = arena;
    this.size = size;
    this.terminal = terminal;
    capabilities = domain.device().capabilities();
    timeout = Duration.ofSeconds(30 + (size >> 19)); // ample even on an emulated processor
    // One allocation, to touch as few huge pages as can be.
    MemorySegment all = arena.allocate(2 * size + 3 * MARGIN, 4096);
    source = all.asSlice(MARGIN, size);
    before = all.asSlice(MARGIN + size, MARGIN);
    target = all.asSlice(2 * MARGIN + size, size);
    after = all.asSlice(2 * MARGIN + 2 * size);
  }

  List<Check> run() {
    Access readable = ifOffered(Access.REMOTE_READ);
    MemorySegment small = arena.allocate(3 * KEYED);
    checkTransfers(domain::register);
    checkKey(() -> domain.register(small.asSlice(KEYED, KEYED), readable));
    path = "cache";
    try (RegionCache cache = domain.newCache()) {
      checkTransfers(cache::acquire);
      checkHit(cache, readable);
      cache.flush();
      cache.acquire(small, readable).close();
      checkKey(() -> cache.acquire(small, KEYED, KEYED, readable));
    }
    path = "pool";
    PoolOptions onePage = PoolOptions.defaults().withMaxBytes(LARGEST_HOST_PAGE);
    try (RegionPool pool = domain.newPool(readable, onePage);
        Region _ = pool.allocate(KEYED)) {
      checkKey(() -> pool.allocate(KEYED));
    }
    path = "domain";
    long left = domain.stats().registrations();
    String problem = Words.count(left, "registration") + " could not be released";
    check("release", "nothing is left registered", () -> require(left == 0, problem));
    return checks;
  }

  private void checkTransfers(BiFunction<MemorySegment, Access, Region> registrar) {
    TestPattern pattern = new TestPattern(checks.size());
    pattern.fill(source);
    terminal.progress(path + ": registering");
    try (Region from = registrar.apply(source, ifOffered(Access.REMOTE_READ));
        Region to = registrar.apply(target, ifOffered(Access.REMOTE_WRITE))) {
      String keys =
          "keys 0x%x and 0x%x; contents unchanged".formatted(from.remoteKey(), to.remoteKey());
      check("register", keys, () -> requireIn(source, pattern, "after registering, "));
      checkTransfer("send", Access.LOCAL_WRITE, (a, b) -> send(a, b, from, to));
      checkTransfer("read", Access.REMOTE_READ, (a, _) -> await(a.read(from.remote(), to)));
      checkTransfer("write", Access.REMOTE_WRITE, (a, _) -> await(a.write(from, to.remote())));
    }
  }

  private void checkTransfer(
      String name, Access needed, ToLongBiFunction<Endpoint, Endpoint> transfer) {
    if (skipped(needed, name)) {
      return;
    }
    // Written after registration, so that a key to a stale copy of the pages shows.
    TestPattern pattern = new TestPattern(checks.size());
    pattern.fill(source);
    pattern.fillWithOpposite(target);
    BEFORE.fill(before);
    AFTER.fill(after);
    try (Endpoint near = domain.newEndpoint();
        Endpoint far = peerOf(near)) {
      check(
          name,
          Sizes.format(size) + " arrived intact",
          () -> {
            long moved = transfer.applyAsLong(near, far);
            require(moved == size, "the device reports " + Sizes.format(moved) + " moved");
            requireIn(target, pattern, "");
            requireIn(source, pattern, "in the source, ");
            require(BEFORE.difference(before).isEmpty(), "bytes before the target changed");
            require(AFTER.difference(after).isEmpty(), "bytes after the target changed");
          });
    }
  }

  private long send(Endpoint sender, Endpoint receiver, Region from, Region to) {
    long moved = 0;
    for (long offset = 0, length; offset < size; offset += length) {
      length = Math.min(size - offset, capabilities.maxMessageLength());
      Transfer received = receiver.receive(to.slice(offset, length));
      await(sender.send(from.slice(offset, length)));
      moved += await(received);
    }
    return moved;
  }

  /** Checks that a key opens only its region, and nothing once the bytes have their next one. */
  private void checkKey(Supplier<Region> regions) {
    if (skipped(Access.REMOTE_READ, "bounds", "revoke")) {
      return;
    }
    try (Region copy = domain.register(arena.allocate(KEYED), Access.LOCAL_WRITE)) {
      RemoteRegion key;
      try (Region region = regions.get()) {
        key = region.remote();
        check(
            "bounds",
            "the key opens its region, and not the byte on either side",
            () -> {
              read(key, copy);
              requireRefused(byteAt(key, -1), copy, "the key opens the byte before its region");
              requireRefused(byteAt(key, KEYED), copy, "the key opens the byte after its region");
            });
      }
      check(
          "revoke",
          "the key of a closed region is refused",
          () -> {
            try (Region next = regions.get()) {
              read(next.remote(), copy);
              requireRefused(key, copy, "the key of a closed region still works");
            }
          });
    }
  }

  private void checkHit(RegionCache cache, Access access) {
    try (Region whole = cache.acquire(source, access)) {
      long misses = cache.stats().misses();
      try (Region half = cache.acquire(source.asSlice(size / 2), access)) {
        boolean hit = cache.stats().misses() == misses && half.localKey() == whole.localKey();
        String problem = "a slice of a cached buffer was registered again";
        check("hit", "a slice reuses the registration", () -> require(hit, problem));
      }
    }
  }

  private static RemoteRegion byteAt(RemoteRegion region, long offset) {
    return new RemoteRegion(region.address() + offset, 1, region.key());
  }

  private void requireRefused(RemoteRegion bytes, Region copy, String problem) {
    try {
      read(bytes, copy);
    } catch (PindownException e) {
      // On an iWARP adapter a refusal shows only as the end of the connection.
      boolean unnamed = capabilities.lacks().contains(Promise.FAILURE_NAMES_CAUSE);
      if (e.reason() == Reason.ACCESS_DENIED || (unnamed && e.reason() == Reason.CONNECTION_LOST)) {
        return;
      }
      throw e;
    }
    require(false, problem);
  }

  /** Each transfer has a connection of its own, since a failure breaks it. */
  private void read(RemoteRegion bytes, Region copy) {
    try (Endpoint near = domain.newEndpoint();
        Endpoint _ = peerOf(near)) {
      await(near.read(bytes, copy));
    }
  }

  private Endpoint peerOf(Endpoint near) {
    Endpoint far = domain.newEndpoint(); // if connecting fails, the domain closes it
    near.connect(far.address());
    far.connect(near.address());
    return far;
  }

  private long await(Transfer transfer) {
    return transfer.await(timeout);
  }

  private void check(String name, String success, Runnable requirements) {
    terminal.progress(path + ": " + name);
    try {
      requirements.run();
      checks.add(new Check(path, name, Status.PASSED, success));
    } catch (PindownException e) {
      checks.add(new Check(path, name, Status.FAILED, Failures.message(e)));
    }
  }

  private boolean skipped(Access needed, String... names) {
    if (capabilities.endpoints() && capabilities.access().includes(needed)) {
      return false;
    }
    String why =
        capabilities.endpoints()
            ? "does not grant " + needed
            : "has no endpoints to move bytes with";
    for (String name : names) {
      checks.add(new Check(path, name, Status.SKIPPED, "the device " + why));
    }
    return true;
  }

  private Access ifOffered(Access access) {
    return capabilities.access().includes(access) ? access : Access.LOCAL_WRITE;
  }

  private static void requireIn(MemorySegment memory, TestPattern pattern, String where) {
    pattern.difference(memory).ifPresent(difference -> require(false, where + difference));
  }

  private static void require(boolean right, String problem) {
    if (!right) {
      throw new PindownException(Reason.DEVICE_ERROR, problem);
    }
  }
}
