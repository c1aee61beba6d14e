package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_READ;
import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static io.pindown.it.memory.Pages.HUGE;
import static io.pindown.it.memory.Pages.P;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.MappingDetail;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Memory whose first write would move it is the same for CPU and device once it is registered. */
abstract class CopyOnWriteClaims extends RealKernel {
  private static final int SIZE = (int) (4 * P);

  /** A read-only pin is the one that a kernel may leave on a shared frame. */
  private static final List<Access> RIGHTS = List.of(REMOTE_READ, Loopback.READ_WRITE);

  private final long hugeBuffer;

  CopyOnWriteClaims(String device, long hugeBuffer) {
    super(device);
    this.hugeBuffer = hugeBuffer;
  }

  @Test
  void untouchedMemory() {
    for (Access access : RIGHTS) {
      assertShared(Pages.map(arena, SIZE), new byte[SIZE], access);
    }
  }

  @Test
  void theZeroPage() {
    for (Access access : RIGHTS) {
      MemorySegment pages = Pages.map(arena, SIZE);
      assertShared(pages, pages.toArray(JAVA_BYTE), access);
    }
  }

  @Test
  void pagesThatAChildShares() {
    for (Access access : RIGHTS) {
      MemorySegment pages = Pages.map(arena, SIZE);
      byte[] before = Pages.fill(pages, 7);
      try (Fork _ = new Fork()) {
        assertShared(pages, before, access);
      }
    }
  }

  @Test
  void aPrivateFileMapping(@TempDir Path folder) throws IOException {
    byte[] contents = Pages.pattern(SIZE, 7);
    Path file = Files.write(folder.resolve("private"), contents);
    try (FileChannel channel = FileChannel.open(file, READ, WRITE);
        Arena mapped = Arena.ofShared()) {
      for (Access access : RIGHTS) {
        MemorySegment pages = channel.map(FileChannel.MapMode.PRIVATE, 0, SIZE, mapped);
        pages.load();
        assertShared(pages, contents, access);
      }
    }
    assertThat(file).hasBinaryContent(contents);
  }

  @Test
  void transparentHugePages() {
    for (Access access : RIGHTS) {
      MemorySegment pages = Pages.map(arena, HUGE);
      Pages.advise(pages, Libc.MADV_HUGEPAGE);
      MemorySegment part = pages.asSlice(3 * P, SIZE);
      try (Region region = loop.register(part, access)) {
        long huge = MappingDetail.overlapping(part.address(), 1).getFirst().transparentHugeBytes();
        // A read-only pin starts from the huge zero page, which some kernels split to unshare it.
        Facilities.require(huge > 0 || access == REMOTE_READ, "transparent huge pages");
        assertShared(region, new byte[SIZE]);
      }
    }
  }

  @Test
  void partOfAHugetlbPage() throws IOException {
    try (HugePages _ = HugePages.reserve(2);
        Arena huge = Arena.ofShared()) {
      for (Access access : RIGHTS) {
        MemorySegment part = Pages.mapHuge(huge, HUGE).asSlice(P + 1, SIZE);
        assertShared(part, part.toArray(JAVA_BYTE), access);
      }
    }
  }

  @Test
  void hugetlbBuffersThatAreFilledAfterRegistrationArriveEqual() throws IOException {
    try (HugePages _ = HugePages.reserve((int) (2 * hugeBuffer / HUGE));
        Arena huge = Arena.ofShared();
        Region source = loop.register(Pages.mapHuge(huge, hugeBuffer), LOCAL_READ);
        Region target = loop.register(Pages.mapHuge(huge, hugeBuffer), LOCAL_WRITE)) {
      for (long offset = 0; offset < hugeBuffer; offset += 512) {
        source.segment().set(JAVA_LONG, offset, offset + 1);
        target.segment().set(JAVA_LONG, offset, -1);
      }
      loop.send(source, target);
      assertThat(target.segment().mismatch(source.segment())).isEqualTo(-1);
    }
  }

  @Test
  void controlAPageThatMovesUnderItsKeyIsNoticed() {
    MemorySegment pages = Pages.map(arena, SIZE);
    try (Region region = loop.register(pages, REMOTE_READ)) {
      RemoteRegion key = region.remote();
      Pages.advise(pages, Pages.MADV_DONTNEED);
      Pages.fill(pages, 1);
      assertThat(loop.read(key)).containsOnly(0);
    }
  }

  private void assertShared(MemorySegment memory, byte[] before, Access access) {
    try (Region region = loop.register(memory, access)) {
      assertShared(region, before);
    }
  }

  private void assertShared(Region region, byte[] before) {
    assertThat(region.segment().toArray(JAVA_BYTE)).as("contents").isEqualTo(before);
    byte[] stored = Pages.fill(region.segment(), 1);
    assertThat(loop.read(region)).as("the CPU's bytes, by key").isEqualTo(stored);
    if (region.access().includes(Access.REMOTE_WRITE)) {
      byte[] written = Pages.pattern(SIZE, 2);
      loop.write(region.remote(), written);
      assertThat(region.segment().toArray(JAVA_BYTE)).as("the device's bytes").isEqualTo(written);
    }
  }
}
