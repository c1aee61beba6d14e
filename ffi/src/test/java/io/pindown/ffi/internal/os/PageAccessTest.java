package io.pindown.ffi.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.CFixtures;
import io.pindown.testsupport.Command;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PageAccessTest {
  private static final long PAGE = Libc.pageSize();

  @Test
  void itFollowsThePagesProtectionAndItsFile(@TempDir Path folder) throws IOException {
    try (Arena arena = Arena.ofConfined();
        FileChannel file = FileChannel.open(folder.resolve("pages"), CREATE, READ, WRITE)) {
      MemorySegment pages = file.map(FileChannel.MapMode.READ_WRITE, 0, 4 * PAGE, arena);
      pages.fill((byte) 7);
      Libc.mprotect(pages.address() + PAGE, PAGE, Libc.PROT_READ);
      Libc.mprotect(pages.address() + 2 * PAGE, PAGE, Libc.PROT_NONE);
      file.truncate(3 * PAGE);

      for (long offset : new long[] {0, 3, PAGE - 1}) {
        long address = pages.address() + offset;
        assertThat(rights(address)).isEqualTo("rw");
        assertThat(rights(address + PAGE)).isEqualTo("r-");
        assertThat(rights(address + 2 * PAGE)).isEqualTo("--");
        assertThat(rights(address + 3 * PAGE)).isEqualTo("--");
      }
      assertThat(pages.asSlice(0, PAGE).toArray(JAVA_BYTE)).containsOnly(7);
    }
    assertThat(rights(0)).isEqualTo("--");
  }

  private static String rights(long address) {
    return (PageAccess.probe(address, false) ? "r" : "-")
        + (PageAccess.probe(address, true) ? "w" : "-");
  }

  @Test
  void theConstantsAreThoseOfTheHeaders() {
    String program = CFixtures.build("src/test/c/probe_constants.c").toString();
    assertThat(Command.run(List.of(program)).succeeded())
        .isEqualTo(
            "%d %d %d %d %d %d",
            PageAccess.SYS_RT_SIGPROCMASK,
            PageAccess.SYS_FUTEX,
            PageAccess.FUTEX_WAKE_OP_PRIVATE,
            PageAccess.FUTEX_ADD_ZERO,
            GracePeriod.SYS_MEMBARRIER,
            GracePeriod.MEMBARRIER_CMD_GLOBAL);
  }
}
