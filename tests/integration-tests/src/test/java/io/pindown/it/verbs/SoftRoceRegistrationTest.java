package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.PINDOWN;
import static io.pindown.it.verbs.Link.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.testsupport.Command;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("guest")
class SoftRoceRegistrationTest {
  @Test
  void badMemoryIsRefusedAndTheKernelKeepsNothing() {
    MemorySegment freed;
    try (Arena closed = Arena.ofShared()) {
      freed = closed.allocate(64);
    }
    long page = Libc.pageSize();
    long holed =
        Libc.mmap(
            0,
            3 * page,
            Libc.PROT_READ | Libc.PROT_WRITE,
            Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS,
            -1,
            0);
    try (Device device = PINDOWN.open("rxe0");
        Arena arena = Arena.ofShared()) {
      Domain domain = device.newDomain();
      Domain closedDomain = device.newDomain();
      closedDomain.close();
      MemorySegment good = arena.allocate(64);
      long before = kernelRegions();
      try (Region control = domain.register(good, Access.LOCAL_WRITE)) {
        assertThat(kernelRegions()).isEqualTo(before + 1);
      }

      assertRefused(Reason.INVALID_ARGUMENT, domain, MemorySegment.ofArray(new byte[64]));
      assertRefused(Reason.INVALID_ARGUMENT, domain, good.asSlice(0, 0));
      assertRefused(Reason.ARENA_CLOSED, domain, freed);
      assertRefused(Reason.CLOSED, closedDomain, good);
      assertRefused(Reason.INVALID_ARGUMENT, domain, RawMemory.view(-page, 2 * page));
      Libc.munmap(holed + page, page);
      assertRefused(Reason.UNMAPPED, domain, RawMemory.view(holed, 3 * page));
      assertThat(kernelRegions()).isEqualTo(before);
    } finally {
      Libc.munmap(holed, page);
      Libc.munmap(holed + 2 * page, page);
    }
  }

  @Test
  void theDeviceDescribesItself() {
    try (Device device = PINDOWN.open();
        Arena arena = Arena.ofShared()) {
      assertThat(device.driver()).isEqualTo("verbs");
      assertThat(device.description()).isEqualTo("RoCE device, in software over dummy0");
      assertThat(device.capabilities().maxRegionLength()).isEqualTo(Long.MAX_VALUE);
      assertThat(device.capabilities().pageSizeMask() & 4096).isNotZero();
      assertThat(device.capabilities().numaNode()).isEmpty();
      RegisterOptions onDemand = RegisterOptions.defaults().withOnDemandPaging(true);
      assertFails(
          Reason.UNSUPPORTED,
          () -> device.newDomain().register(arena.allocate(64), Access.LOCAL_WRITE, onDemand));
    }
  }

  private static void assertRefused(Reason reason, Domain domain, MemorySegment segment) {
    assertFails(reason, () -> domain.register(segment, Access.REMOTE_WRITE));
    assertThat(domain.stats().registrations()).isZero();
    assertThat(domain.stats().pinnedBytes()).isZero();
  }

  private static long kernelRegions() {
    return Command.run(List.of("/usr/bin/rdma", "resource", "show", "mr"))
        .succeeded()
        .lines()
        .count();
  }
}
