package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.require;
import static io.pindown.testkit.runner.Violation.requireRefusal;
import static io.pindown.testkit.runner.Violation.requireSame;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.ffi.internal.os.Libc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The rules on what a key must not open. Each also shows that the key opens what it should. */
final class ProtectionRules extends Trial {
  @Checks(rule = 5, title = "Rights are granted exactly")
  void rights() {
    part(() -> rights(Access.LOCAL_READ));
    part(() -> rights(Access.LOCAL_WRITE));
    part(() -> rights(Access.REMOTE_READ));
    part(() -> rights(Access.REMOTE_WRITE));
    part(() -> rights(READ_AND_WRITE));
    part(() -> rights(Access.REMOTE_ATOMIC));
  }

  private void rights(Access access) {
    needRights(access);
    MemorySegment memory = allocate(512);
    // Wider keys for the same bytes, before and after, must not widen its rights.
    expose(memory);
    Region region = register(memory, access);
    expose(memory);
    requireTrue(region, "A region for " + access);
    for (Access lacking : List.of(Access.REMOTE_READ, Access.REMOTE_WRITE)) {
      if (!access.includes(lacking) && grants(lacking)) {
        requireDenied(domain, lacking, whole(region), memory, "by a key for " + access);
      }
    }
  }

  @Checks(rule = 6, title = "Bounds are exact to the byte")
  void bounds() {
    MemorySegment pages = allocate(3 * HOST_PAGE);
    long length = 2 * HOST_PAGE + random.nextLong(HOST_PAGE / 2);
    Region region = expose(pages.asSlice(random.nextLong(1, HOST_PAGE / 2), length));
    requireTrue(region.slice(0, 1), "The first byte");
    requireTrue(region.slice(length - 1, 1), "The last byte");
    long[][] outside = {{-1, 1}, {length, 1}, {length - 1, 2}, {1L << 32, 1}, {Long.MIN_VALUE, 1}};
    for (long[] each : outside) {
      String how = "of %d bytes at offset %d of a region of %d".formatted(each[1], each[0], length);
      requireDenied(range(region, each[0], each[1]), pages, how);
    }
  }

  @Checks(rule = 7, title = "A key dies with its region")
  void keysAfterClose() {
    MemorySegment memory = allocate(512);
    RemoteRegion stale;
    try (Region region = expose(memory)) {
      stale = whole(region);
      requireTrue(region, "An open region");
    }
    requireDenied(stale, memory, "by a closed key");

    try (Region region = expose(memory)) {
      stale = whole(region);
    }
    Region next = expose(memory);
    boolean same = stale.equals(whole(next));
    requireTrue(next, "The memory's next region");
    if (!same || !mayReuseKeys("to the next region, so a peer's old RemoteRegion opens that")) {
      requireDenied(stale, memory, "by the key of the region before");
    }

    try (Arena brief = Arena.ofShared()) {
      stale = whole(expose(view(memory, brief)));
    }
    requireDenied(stale, memory, "by the key of a closed arena");
  }

  @Checks(rule = 8, title = "A key works only in its domain")
  void domains() {
    Region region = exposed(512);
    try (Domain other = device.newDomain()) {
      requireDenied(other, widest(), whole(region), region.segment(), "through another domain");
    }
    requireTrue(region, "A region, after another domain closed");
  }

  @Checks(rule = 9, title = "Registrations are independent")
  void overlaps() {
    part(() -> {
      MemorySegment all = allocate(4 * HOST_PAGE);
      var ranges = List.of(all, all, all.asSlice(10, 20), all.asSlice(HOST_PAGE + 100));
      long keys = ranges.stream().map(this::expose).map(Region::remoteKey).distinct().count();
      require(keys == ranges.size(), "Live registrations of overlapping memory share a key.");
    });
    part(() -> {
      MemorySegment memory = allocate(4 * HOST_PAGE);
      Region older = expose(memory);
      Region kept = expose(memory.asSlice(HOST_PAGE + 100));
      Region newer = expose(kept.segment());
      older.close();
      requireTrue(kept, "A region, after an older one around it closed");
      newer.close();
      requireTrue(kept, "A region, after a newer one of the same bytes closed");
    });
  }

  @Checks(rule = 10, title = "Read-only memory is never writable")
  void readOnlyMemory() {
    needLinux();
    MemorySegment memory = map(2 * HOST_PAGE);
    MemorySegment expected = fill(memory);
    Libc.mprotect(memory.address() + HOST_PAGE, HOST_PAGE, Libc.PROT_READ);
    for (Access access : List.of(Access.LOCAL_WRITE, widest())) {
      String what = "Registering a read-only page for " + access;
      requireRefusal(what, () -> register(memory, access), Reason.READ_ONLY);
    }
    Region region = register(memory, readable());
    if (hasEndpoints()) {
      requireSame(expected, fetch(region), "Read-only memory, as the device reads it");
    }
  }
}
