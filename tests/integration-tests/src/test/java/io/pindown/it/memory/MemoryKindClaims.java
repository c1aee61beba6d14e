package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static io.pindown.ffi.internal.os.Libc.MAP_FIXED;
import static io.pindown.ffi.internal.os.Libc.MAP_SHARED;
import static io.pindown.it.memory.Loopback.READ_WRITE;
import static io.pindown.it.memory.Loopback.refused;
import static io.pindown.it.memory.Pages.P;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.ffi.internal.os.KernelVersion;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Memory as users bring it works, or is refused with its cause. */
abstract class MemoryKindClaims extends RealKernel {
  private static final byte[] CONTENTS = Pages.pattern(3 * P + 123, 1);
  private static final Path TMPFS = Path.of("/dev/shm");

  private final Path disk;
  private final List<Path> files = new ArrayList<>();

  MemoryKindClaims(String device, Path disk) {
    super(device);
    this.disk = disk;
  }

  @AfterEach
  void deleteFiles() throws IOException {
    for (Path file : files) {
      Files.delete(file);
    }
  }

  @Test
  void aReadOnlyFileCanBeReadAndIsRefusedForWrite() throws IOException {
    Path file = create(disk);
    MemorySegment mapped = map(file, MapMode.READ_ONLY);
    if (device.equals(SIMULATOR) || kernelAtLeast(6, 2)) {
      try (Region region = loop.register(mapped, REMOTE_READ)) {
        assertThat(loop.read(region)).isEqualTo(CONTENTS);
      }
    } else {
      assertThat(refused(Reason.UNPINNABLE, () -> loop.register(mapped, REMOTE_READ)))
          .contains(file.getFileName().toString(), "MapMode.PRIVATE");
    }
    assertThat(refused(Reason.READ_ONLY, () -> loop.register(mapped, LOCAL_WRITE)))
        .contains("read-only");

    // This view does not know that it is read-only, so it is the kernel that refuses.
    MemorySegment raw = RawMemory.view(mapped.address(), mapped.byteSize());
    assertThat(refused(Reason.READ_ONLY, () -> loop.register(raw, LOCAL_WRITE)))
        .contains(file.getFileName().toString(), "is read-only", "REMOTE_READ");
    assertThat(loop.domain.stats().registrations()).isZero();
  }

  @Test
  void aSharedWritableDiskFileIsRefusedByName() throws IOException {
    assumeTrue(kernelAtLeast(6, 5), "needs Linux 6.5, which first refuses such a file");
    Path file = create(disk);
    assumeTrue(!Files.getFileStore(file).type().equals("tmpfs"), "needs a folder on a disk");
    MemorySegment shared = map(file, MapMode.READ_WRITE);
    assertThat(refused(Reason.UNPINNABLE, () -> loop.register(shared, LOCAL_WRITE)))
        .contains(file.getFileName().toString(), "shared writable", "tmpfs")
        .doesNotContain("EFAULT");
    try (Region region = loop.register(shared, REMOTE_READ)) {
      assertThat(loop.read(region)).isEqualTo(CONTENTS);
    }
    assertReadsAndWrites(map(file, MapMode.PRIVATE));
  }

  @Test
  void aFileThatShrankIsRefusedWithItsLength() throws IOException {
    Path file = create(TMPFS);
    MemorySegment mapped = map(file, MapMode.READ_WRITE);
    try (FileChannel channel = FileChannel.open(file, WRITE)) {
      channel.truncate(100);
    }
    assertThat(refused(Reason.UNMAPPED, () -> loop.register(mapped, LOCAL_WRITE)))
        .contains("past the end of the file", "100 bytes");
  }

  @Test
  void aPeersWriteReachesATmpfsFile() throws IOException {
    Path file = create(TMPFS);
    byte[] written = assertReadsAndWrites(map(file, MapMode.READ_WRITE));
    assertThat(file).hasBinaryContent(written);
  }

  @Test
  void aPeersWriteReachesEveryMappingOfAMemfd() {
    int memfd = memfd(2 * P);
    MemorySegment twice = Pages.map(arena, 4 * P);
    mapInto(twice.asSlice(0, 2 * P), memfd);
    mapInto(twice.asSlice(2 * P), memfd);
    byte[] written = assertReadsAndWrites(twice.asSlice(0, 2 * P));
    assertThat(twice.asSlice(2 * P).toArray(JAVA_BYTE)).isEqualTo(written);
  }

  @Test
  void aSliceAtAnOddOffsetOpensItsBytesAndNoOthers() {
    MemorySegment pages = Pages.map(arena, 4 * P);
    for (long[] slice : new long[][] {{1, 1}, {P - 1, 2}, {513, 2 * P + 7}, {4 * P - 3, 3}}) {
      byte[] expected = Pages.fill(pages, 3);
      byte[] written = assertReadsAndWrites(pages.asSlice(slice[0], slice[1]));
      System.arraycopy(written, 0, expected, (int) slice[0], written.length);
      assertThat(pages.toArray(JAVA_BYTE)).isEqualTo(expected);
    }
    try (Region region = loop.register(pages.asSlice(513, 7), REMOTE_READ)) {
      RemoteRegion wider = new RemoteRegion(region.address(), 8, region.remoteKey());
      refused(Reason.ACCESS_DENIED, () -> loop.read(wider));
    }
  }

  @Test
  void fiveGibibytesAreExactAroundTwoAndFour() {
    Facilities.requirePrivileges();
    assumeTrue(
        device.equals(SIMULATOR) || !kernelAtLeast(6, 12),
        "the Soft-RoCE of Linux 6.12 has no region above 1 GiB");
    // One small file over and over spares the memory; only the pages under test are their own.
    long piece = 64 << 20;
    MemorySegment large = Pages.map(arena, 5L << 30);
    int memfd = memfd(piece);
    for (long offset = 0; offset < large.byteSize(); offset += piece) {
      mapInto(large.asSlice(offset, piece), memfd);
    }
    long[] borders = {P, 2L << 30, 4L << 30, (4L << 30) + 3 * P, large.byteSize() - P};
    for (long border : borders) {
      Pages.remap(large.asSlice(border - P, 2 * P), 0);
    }
    try (Region region = loop.register(large, READ_WRITE)) {
      assertThat(loop.domain.stats().pinnedBytes()).isEqualTo(5L << 30);
      for (long border : borders) {
        MemorySegment window = large.asSlice(border - 1001, 2002);
        RemoteRegion remote = region.remote().slice(border - 1001, 2002);
        byte[] stored = Pages.fill(window, border);
        assertThat(loop.read(remote)).isEqualTo(stored);
        byte[] written = Pages.pattern(2002, ~border);
        loop.write(remote, written);
        assertThat(window.toArray(JAVA_BYTE)).isEqualTo(written);
      }
      long beyond = (4L << 30) + P - 1;
      assertThat(loop.read(region.remote().slice(beyond & 0xFFFF_FFFFL, 2)))
          .as("control: an offset cut to 32 bits")
          .isNotEqualTo(large.asSlice(beyond, 2).toArray(JAVA_BYTE));
    }
  }

  @Test
  void aHoleAndAReservedRangeAreNamedByAddress() {
    MemorySegment pages = Pages.map(arena, 3 * P);
    String middle = "0x" + Long.toHexString(pages.address() + P);
    Libc.mprotect(pages.address() + P, P, Libc.PROT_NONE);
    assertThat(refused(Reason.UNMAPPED, () -> loop.register(pages, LOCAL_WRITE)))
        .contains(middle, "PROT_NONE");
    Pages.unmap(pages.asSlice(P, P));
    assertThat(refused(Reason.UNMAPPED, () -> loop.register(pages, REMOTE_READ)))
        .contains("nothing is mapped at " + middle);
    Pages.remap(pages, 0);
  }

  @Test
  void aKeyIsRefusedOnceItsArenaIsClosed() {
    MemorySegment page = Pages.map(arena, P);
    byte[] late = Pages.pattern(P, 4);
    RemoteRegion key;
    Region unwatched;
    try (Arena owner = Arena.ofShared()) {
      key = loop.register(RawMemory.view(page.address(), P, owner), READ_WRITE).remote();
      unwatched = loop.register(RawMemory.view(page.address(), P), READ_WRITE);
    }
    refused(Reason.ACCESS_DENIED, () -> loop.write(key, late));
    assertThat(page.toArray(JAVA_BYTE)).containsOnly(0);

    try (unwatched) {
      loop.write(unwatched.remote(), late);
      assertThat(page.toArray(JAVA_BYTE)).as("control: a key that no arena owns").isEqualTo(late);
    }
  }

  /** Returns the bytes that the device wrote. */
  private byte[] assertReadsAndWrites(MemorySegment memory) {
    try (Region region = loop.register(memory, READ_WRITE)) {
      byte[] stored = Pages.fill(memory, 5);
      assertThat(loop.read(region)).isEqualTo(stored);
      byte[] written = stored.clone();
      for (int i = 0; i < written.length; i++) {
        written[i] = (byte) ~written[i];
      }
      loop.write(region.remote(), written);
      assertThat(memory.toArray(JAVA_BYTE)).isEqualTo(written);
      return written;
    }
  }

  private Path create(Path folder) throws IOException {
    Facilities.require(Files.isWritable(folder), "the folder " + folder);
    files.add(Files.createTempFile(folder, "shuffle block ", ".data"));
    return Files.write(files.getLast(), CONTENTS);
  }

  private MemorySegment map(Path file, MapMode mode) throws IOException {
    try (FileChannel channel =
        mode.equals(MapMode.READ_ONLY)
            ? FileChannel.open(file)
            : FileChannel.open(file, READ, WRITE)) {
      return channel.map(mode, 0, channel.size(), arena);
    }
  }

  private int memfd(long length) {
    int memfd = Libc.memfdCreate("test", Libc.MFD_CLOEXEC);
    RawMemory.onClose(arena.scope(), () -> Libc.close(memfd));
    Libc.ftruncate(memfd, length);
    return memfd;
  }

  private static void mapInto(MemorySegment place, int file) {
    Libc.mmap(place.address(), place.byteSize(), Pages.READ_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
  }

  private static boolean kernelAtLeast(int major, int minor) {
    return KernelVersion.CURRENT.atLeast(major, minor);
  }
}
