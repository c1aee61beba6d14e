package io.pindown.it.memory;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import io.pindown.ffi.internal.os.Libc;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** Adds 2 MiB pages to the machine's hugetlb pool, and puts the old number back. */
public final class HugePages implements AutoCloseable {
  private static final Path COUNT =
      Path.of("/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages");

  /** Other builds on this machine would put back each other's numbers. */
  private static final Path LOCK = Path.of("/tmp/pindown-hugepages.lock");

  private final FileChannel lock;
  private final long before;

  private HugePages(FileChannel lock, long before) {
    this.lock = lock;
    this.before = before;
  }

  /** Adds this many, or skips the test. */
  public static HugePages reserve(int pages) throws IOException {
    Facilities.requirePrivileges();
    Facilities.require(Files.isWritable(COUNT), "hugetlb pages of 2 MiB");
    FileChannel lock = FileChannel.open(LOCK, CREATE, WRITE);
    var _ = lock.lock();
    HugePages reservation = new HugePages(lock, count());
    // The kernel may stop short when memory is fragmented, and compacts more on each attempt.
    for (int attempt = 0; attempt < 5 && count() < reservation.before + pages; attempt++) {
      Files.writeString(COUNT, Long.toString(reservation.before + pages));
    }
    if (count() < reservation.before + pages) {
      reservation.close();
      Facilities.require(false, pages + " free huge pages");
    }
    return reservation;
  }

  /** Returns whether the kernel takes MADV_DONTFORK off hugetlb again, which Linux 7.3 does not. */
  static boolean flagCanBeCleared() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment page = Pages.map(arena, Pages.HUGE);
      Pages.remap(page, Pages.HUGETLB | Libc.MAP_NORESERVE);
      return Pages.advise(page, Libc.MADV_DOFORK) == 0;
    }
  }

  private static long count() throws IOException {
    return Long.parseLong(Files.readAllLines(COUNT).getFirst());
  }

  @Override
  public void close() throws IOException {
    try (lock) {
      Files.writeString(COUNT, Long.toString(before));
    }
  }
}
