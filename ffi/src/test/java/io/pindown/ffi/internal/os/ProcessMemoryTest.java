package io.pindown.ffi.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The process's own pages: their sizes, their frames and their copy-on-write. */
class ProcessMemoryTest {
  private static final long P = ProcessMemory.basePageSize();
  private static final long HUGE = 2 << 20;

  private final Arena arena = Arena.ofConfined();

  @BeforeEach
  void requireLinux() {
    Facilities.requireLinux();
  }

  @AfterEach
  void unmap() {
    arena.close();
  }

  @Test
  void theBasePageIsTheCLibrarys() {
    assertThat(P).isEqualTo(Libc.pageSize());
  }

  @Test
  void theIoctlAndTheTextFilesFindTheSameHugePages() {
    Facilities.require(Proc.meminfo("Hugepagesize").orElse(0) == HUGE, "hugetlb pages of 2 MiB");
    // Unreserved and untouched, so that the machine's pool may be empty.
    long huge = map(2 * HUGE, Libc.MAP_HUGETLB | Libc.MAP_NORESERVE).address();
    List<PageSizes.Span> expected = List.of(new PageSizes.Span(huge, huge + 2 * HUGE, HUGE));
    assertThat(PageSizes.hugetlb(huge - P, 2 * P)).isEqualTo(expected);
    assertThat(PageSizes.hugetlbFromText(huge - P, 2 * P)).isEqualTo(expected);
    assertThat(ProcessMemory.get().pageSizeAt(huge + HUGE + 1)).isEqualTo(HUGE);
    assertThat(ProcessMemory.get().pageSizeAt(huge - 1)).isEqualTo(P);

    PageMap layout = Frames.of(huge + P, HUGE);
    assertThat(layout.hugetlb()).isTrue();
    assertThat(layout.extentCount()).isEqualTo(2);
    assertThat(layout.extentBusAddress(0) % HUGE).isEqualTo(P);
    assertThat(layout.extentBusAddress(1) % HUGE).isZero();
    assertThat(Frames.of(huge - P, 2 * P).hugetlb()).isFalse();
  }

  @Test
  void faultingInUnsharesPastHolesAndReadOnlyPagesAndChangesNoByte() throws IOException {
    assumeTrue(KernelVersion.CURRENT.atLeast(5, 14), "needs Linux 5.14");
    MemorySegment pages = map(5 * P, 0);
    pages.set(JAVA_BYTE, 7, (byte) 42);
    assertThat(pages.get(JAVA_BYTE, 4 * P)).isZero();
    assertThat(isExclusive(pages.address() + 4 * P)).as("the zero page").isFalse();
    Libc.mprotect(pages.address() + P, P, Libc.PROT_READ);
    Libc.munmap(pages.address() + 2 * P, P);

    ProcessMemory.faultInForWrite(pages.address() + 7, 4 * P);

    assertThat(isExclusive(pages.address() + P)).isFalse();
    assertThat(isExclusive(pages.address() + 3 * P)).isTrue();
    assertThat(isExclusive(pages.address() + 4 * P)).isTrue();
    assertThat(pages.get(JAVA_BYTE, 7)).isEqualTo((byte) 42);
    assertThat(pages.asSlice(3 * P).toArray(JAVA_BYTE)).containsOnly(0);
  }

  @Test
  void aLiveSegmentGetsADistinctFrameForEachPageAndKeepsItsBytes() {
    MemorySegment pages = map(16 * P, 0);
    pages.set(JAVA_BYTE, P, (byte) 42);
    PageMap layout = Frames.ofLive(pages.asSlice(1));
    assertThat(layout.extents())
        .doesNotHaveDuplicates()
        .isEqualTo(Frames.of(pages.address() + 1, 16 * P - 1).extents());
    assertThat(pages.get(JAVA_BYTE, P)).isEqualTo((byte) 42);
  }

  @Test
  void twoMappingsOfOnePageShowOneRealFrame() {
    Facilities.requirePrivileges();
    int file = Libc.memfdCreate("test", Libc.MFD_CLOEXEC);
    Libc.ftruncate(file, P);
    long first = Libc.mmap(0, P, Libc.PROT_READ, Libc.MAP_SHARED, file, 0);
    long second = Libc.mmap(0, P, Libc.PROT_READ, Libc.MAP_SHARED, file, 0);
    Libc.close(file);
    PageMap layout = Frames.ofLive(RawMemory.view(first, P));
    assertThat(layout.assumed()).isFalse();
    assertThat(Frames.ofLive(RawMemory.view(second, P)).extents()).isEqualTo(layout.extents());
    Libc.munmap(first, P);
    Libc.munmap(second, P);
  }

  @Test
  void madeUpFramesAreScatteredAndTheSameEveryTime() {
    PageMap layout = Frames.madeUp(100 * P + 1, 3 * P, List.of());
    assertThat(layout.assumed()).isTrue();
    assertThat(layout.extentCount()).isEqualTo(4);
    assertThat(Frames.madeUp(102 * P, 1, List.of()).extents())
        .containsExactly(layout.extents().get(2));
  }

  @Test
  void whatHasNoPagesIsRefused() {
    MemorySegment pages = map(2 * P, 0);
    Libc.mprotect(pages.address() + P, P, Libc.PROT_NONE);
    assertRefused(pages, Reason.UNMAPPED);
    assertRefused(RawMemory.view(0, P), Reason.UNMAPPED);
    assertRefused(RawMemory.view(-P, P), Reason.UNMAPPED);
    assertRefused(RawMemory.view(pages.address(), 1L << 45), Reason.TOO_LARGE);
  }

  @Test
  void withNativeAccessDeniedEverythingDegrades() {
    Command child = Command.run(ChildJvm.of(List.of("--illegal-native-access=deny"), Denied.class));
    assertThat(child.succeeded()).isEqualTo(P + " " + P + " 38 true\n");
  }

  static final class Denied {
    public static void main(String[] arguments) {
      MemorySegment memory = Arena.global().allocate(100);
      ProcessMemory.get().breakCopyOnWrite(memory.address(), 100);
      System.out.println(
          ProcessMemory.basePageSize()
              + " "
              + ProcessMemory.get().pageSizeAt(memory.address())
              + " "
              + ProcessMemory.get().adviseDontFork(0, 4096, true)
              + " "
              + Frames.ofLive(memory).assumed());
    }
  }

  private static void assertRefused(MemorySegment segment, Reason reason) {
    assertThat(assertThrows(PindownException.class, () -> Frames.ofLive(segment)).reason())
        .isEqualTo(reason);
  }

  private MemorySegment map(long length, int flags) {
    int protection = Libc.PROT_READ | Libc.PROT_WRITE;
    long address =
        Libc.mmap(0, length, protection, Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS | flags, -1, 0);
    RawMemory.onClose(arena.scope(), () -> Libc.munmap(address, length));
    return RawMemory.view(address, length, arena);
  }

  /** Bit 56 of a page's entry in pagemap says that nobody else maps its frame. */
  private static boolean isExclusive(long address) throws IOException {
    try (RandomAccessFile pagemap = new RandomAccessFile("/proc/self/pagemap", "r")) {
      byte[] entry = new byte[Long.BYTES];
      pagemap.seek(address / P * Long.BYTES);
      pagemap.readFully(entry);
      return (entry[7] & 1) != 0;
    }
  }
}
