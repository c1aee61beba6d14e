package io.pindown.ffi.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class ForkedChildTest {
  @Test
  void theChildInheritsMappingsButNotThoseKeptFromItAndEndsOnClose() throws IOException {
    Facilities.require(Libc.unavailable().isEmpty(), "native calls");
    long page = Libc.pageSize();
    int flags = Libc.MAP_SHARED | Libc.MAP_ANONYMOUS;
    long address = Libc.mmap(0, 2 * page, Libc.PROT_READ, flags, -1, 0);
    assertThat(Libc.madvise(address + page, page, Libc.MADV_DONTFORK)).isZero();
    Path child;
    List<ProcessHandle> before = ProcessHandle.current().children().toList();
    try (ForkedChild _ = new ForkedChild()) {
      ProcessHandle forked =
          ProcessHandle.current()
              .children()
              .filter(it -> !before.contains(it))
              .findAny()
              .orElseThrow();
      child = Path.of("/proc/" + forked.pid());
      assertThat(Files.readString(child.resolve("maps")))
          .contains("%x-%x ".formatted(address, address + page))
          .doesNotContain("-%x ".formatted(address + 2 * page));
    }
    assertThat(child).doesNotExist();
    Libc.munmap(address, 2 * page);
  }
}
