package io.pindown.testkit.internal;

import static io.pindown.Access.LOCAL_READ;
import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_ATOMIC;
import static io.pindown.Access.REMOTE_READ;
import static io.pindown.Access.REMOTE_WRITE;
import static io.pindown.testkit.internal.Probe.HOST_PAGE;
import static io.pindown.testkit.internal.Probe.range;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireRefusal;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The rules on what a key must not open. Each also shows that the key opens what it should. */
final class ProtectionRules {
  private ProtectionRules() {}

  static void rights(Trial trial) {
    Access both = REMOTE_READ.and(REMOTE_WRITE);
    for (Access access :
        List.of(LOCAL_READ, LOCAL_WRITE, REMOTE_READ, REMOTE_WRITE, both, REMOTE_ATOMIC)) {
      trial.onDevice(probe -> {
        probe.needRights(access);
        MemorySegment memory = probe.allocate(512);
        // Wider keys for the same bytes, before and after, must not widen its rights.
        probe.register(memory, probe.widest());
        Region region = probe.register(memory, access);
        probe.register(memory, probe.widest());
        probe.requireTrue(region, "A region for " + access);
        RemoteRegion remote = range(region, 0, region.length());
        for (Access lacking : List.of(REMOTE_READ, REMOTE_WRITE)) {
          if (!access.includes(lacking) && probe.grants(lacking)) {
            probe.requireDenied(probe.domain, remote, lacking, memory, "by a key for " + access);
          }
        }
      });
    }
  }

  static void bounds(Trial trial) {
    trial.onDevice(probe -> {
      MemorySegment pages = probe.allocate(3L * HOST_PAGE);
      int head = trial.random().nextInt(1, HOST_PAGE / 2);
      long length = 2L * HOST_PAGE + trial.random().nextInt(HOST_PAGE / 2);
      Region region = probe.register(pages.asSlice(head, length), probe.widest());
      probe.requireTrue(region.slice(0, 1), "The first byte");
      probe.requireTrue(region.slice(length - 1, 1), "The last byte");
      long[][] outside = {
        {-1, 1}, {length, 1}, {length - 1, 2}, {1L << 32, 1}, {Long.MIN_VALUE, 1}
      };
      for (long[] each : outside) {
        probe.requireDenied(
            probe.domain,
            range(region, each[0], each[1]),
            probe.widest(),
            pages,
            "of %d bytes at offset %d of a region of %d".formatted(each[1], each[0], length));
      }
    });
  }

  static void keysAfterClose(Trial trial) {
    trial.onDevice(probe -> {
      MemorySegment memory = probe.allocate(512);
      Region region = probe.register(memory, probe.widest());
      RemoteRegion stale = range(region, 0, region.length());
      probe.requireTrue(region, "An open region");
      region.close();
      probe.requireDenied(probe.domain, stale, probe.widest(), memory, "by a closed key");

      Region first = probe.register(memory, probe.widest());
      stale = range(first, 0, first.length());
      first.close();
      Region next = probe.register(memory, probe.widest());
      boolean same = stale.equals(range(next, 0, next.length()));
      probe.requireTrue(next, "The memory's next region");
      if (same && probe.capabilities.reusesKeys() && !probe.capabilities.iovas()) {
        trial.shortfall(
            "the adapter gave a closed key to the next region and takes no IOVA, so a peer's old RemoteRegion opens the memory's next use");
      } else {
        probe.requireDenied(
            probe.domain, stale, probe.widest(), memory, "by the key of the region before");
      }

      // A view, so that the memory is still mapped if the key does survive.
      try (Arena brief = Arena.ofShared()) {
        MemorySegment view = RawMemory.view(memory.address(), memory.byteSize(), brief);
        stale = range(probe.register(view, probe.widest()), 0, view.byteSize());
      }
      probe.requireDenied(
          probe.domain, stale, probe.widest(), memory, "by the key of a closed arena");
    });
  }

  static void domains(Trial trial) {
    trial.onDevice(probe -> {
      Region region = probe.exposed(512);
      try (Domain other = trial.device().newDomain()) {
        probe.requireDenied(
            other,
            range(region, 0, region.length()),
            probe.widest(),
            region.segment(),
            "through another domain's endpoint");
      }
      probe.requireTrue(region, "A region, after another domain closed");
    });
  }

  static void overlaps(Trial trial) {
    trial.onDevice(probe -> {
      MemorySegment memory = probe.allocate(4L * HOST_PAGE);
      List<Region> regions =
          List.of(
              probe.register(memory, probe.widest()),
              probe.register(memory, probe.widest()),
              probe.register(memory.asSlice(10, 20), probe.widest()),
              probe.register(memory.asSlice(HOST_PAGE + 100), probe.widest()));
      require(
          regions.stream().map(Region::remoteKey).distinct().count() == regions.size(),
          "Live registrations of overlapping memory share a key.");
    });
    trial.onDevice(probe -> {
      MemorySegment memory = probe.allocate(4L * HOST_PAGE);
      Region older = probe.register(memory, probe.widest());
      Region kept = probe.register(memory.asSlice(HOST_PAGE + 100), probe.widest());
      Region newer = probe.register(kept.segment(), probe.widest());
      older.close();
      probe.requireTrue(kept, "A region, after an older one around it closed");
      newer.close();
      probe.requireTrue(kept, "A region, after a newer one of the same bytes closed");
    });
  }

  static void readOnlyMemory(Trial trial) {
    trial.onLinux(probe -> {
      MemorySegment memory = probe.map(2L * HOST_PAGE, Libc.PROT_READ | Libc.PROT_WRITE, 0);
      probe.fill(memory);
      Libc.mprotect(memory.address() + HOST_PAGE, HOST_PAGE, Libc.PROT_READ);
      for (Access access : List.of(LOCAL_WRITE, probe.widest())) {
        requireRefusal(
            "Registering a read-only page for " + access,
            () -> probe.register(memory, access),
            Reason.READ_ONLY);
      }
      Region region = probe.register(memory, probe.readable());
      if (trial.hasEndpoints()) {
        probe.requireReads(region, "Read-only memory");
      }
    });
  }
}
