package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.it.memory.Loopback.READ_WRITE;
import static io.pindown.it.memory.Loopback.refused;
import static io.pindown.it.memory.Pages.P;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.DmaBuf;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.ffi.internal.os.HostDmaBuf;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A real dma-buf, which the kernel's udmabuf driver makes of ordinary memory. */
@Tag("guest")
class UdmabufTest {
  private static final long SIZE = 16 * P;

  @Test
  void theSimulatorMovesExactlyTheBytesOfASlice() {
    try (Loopback loop = new Loopback(RealKernel.SIMULATOR);
        HostDmaBuf buffer = HostDmaBuf.udmabuf(SIZE);
        Arena arena = Arena.ofShared();
        Region region = loop.domain.register(DmaBuf.of(buffer.fd(), 5000, 40_000), READ_WRITE);
        Region message = loop.register(arena.allocate(16), LOCAL_WRITE)) {
      byte[] expected = Pages.fill(buffer.bytes(), 1);
      assertThat(loop.read(region)).isEqualTo(Arrays.copyOfRange(expected, 5000, 45_000));

      byte[] written = Pages.pattern(9001, 2);
      loop.write(region.slice(3, 9001).remote(), written);
      System.arraycopy(written, 0, expected, 5003, written.length);
      System.arraycopy(Pages.fill(message.segment(), 3), 0, expected, 25_000, 16);
      loop.send(message, region.slice(20_000, 64));
      assertThat(buffer.bytes().toArray(JAVA_BYTE)).isEqualTo(expected);
    }
  }

  @Test
  void softRoceRefusesItWithTheCauseAndKeepsNothing() {
    try (Loopback loop = new Loopback(RealKernel.SOFT_ROCE);
        HostDmaBuf buffer = HostDmaBuf.udmabuf(SIZE)) {
      String references = referencesTo(buffer);
      assertThat(
              refused(
                  Reason.UNSUPPORTED,
                  () -> loop.domain.register(DmaBuf.of(buffer.fd(), 0, SIZE), READ_WRITE)))
          .contains("on rxe0: ibv_reg_dmabuf_mr failed with EOPNOTSUPP", "an adapter such as");
      assertThat(loop.domain.stats().registrations()).isZero();
      assertThat(referencesTo(buffer)).isEqualTo(references);
      assertThat(Guest.sh("rdma resource show mr dev rxe0")).isBlank();
    }
  }

  @Test
  void aRangePastItsEndIsRefusedWithItsSizeAndAClosedRegionLetsGoOfIt() {
    try (Loopback loop = new Loopback(RealKernel.SIMULATOR);
        HostDmaBuf buffer = HostDmaBuf.udmabuf(SIZE)) {
      String references = referencesTo(buffer);
      loop.domain.register(DmaBuf.of(buffer.fd(), 0, SIZE), READ_WRITE).close();
      assertThat(
              refused(
                  Reason.INVALID_ARGUMENT,
                  () -> loop.domain.register(DmaBuf.of(buffer.fd(), 1, SIZE), READ_WRITE)))
          .contains("64 KiB");
      assertThat(referencesTo(buffer)).isEqualTo(references);
    }
  }

  @Test
  void aDevicesMappingPassedAsASegmentIsPointedToDmaBuf() {
    try (Loopback loop = new Loopback(RealKernel.SOFT_ROCE);
        HostDmaBuf buffer = HostDmaBuf.udmabuf(SIZE)) {
      MemorySegment mapped =
          RawMemory.view(
              Libc.mmap(0, SIZE, Pages.READ_WRITE, Libc.MAP_SHARED, buffer.fd(), 0), SIZE);
      try {
        assertThat(refused(Reason.UNPINNABLE, () -> loop.register(mapped, READ_WRITE)))
            .contains("device memory", "DmaBuf.of");
        // This is how CUDA's pointers look to the kernel. To touch one would crash the JVM.
        Libc.mprotect(mapped.address(), SIZE, Libc.PROT_NONE);
        assertThat(
                refused(Reason.UNMAPPED, () -> loop.domain.newCache().acquire(mapped, READ_WRITE)))
            .contains("PROT_NONE", "DmaBuf.of");
      } finally {
        Pages.unmap(mapped);
      }
    }
  }

  private static String referencesTo(HostDmaBuf buffer) {
    return Proc.field(Proc.lines("/proc/self/fdinfo/" + buffer.fd()), "count").orElseThrow();
  }
}
