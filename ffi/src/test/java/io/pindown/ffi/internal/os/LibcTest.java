package io.pindown.ffi.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.ffi.internal.verbs.VerbsReport;
import io.pindown.spi.ErrnoException;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LibcTest {
  private static final int EBADF = 9;

  @BeforeEach
  void needsLinux() {
    Facilities.requireLinux();
  }

  @Test
  void aFileAndItsMappingShareBytes() {
    long page = Libc.pageSize();
    int fd = Libc.memfdCreate("test", Libc.MFD_CLOEXEC);
    Libc.ftruncate(fd, 2 * page);
    long address = Libc.mmap(0, 2 * page, Libc.PROT_READ | Libc.PROT_WRITE, Libc.MAP_SHARED, fd, 0);
    RawMemory.view(address, page).set(JAVA_LONG, 0, 42);
    assertThat(Libc.pwrite(fd, address, 8, page)).isEqualTo(8);
    assertThat(RawMemory.view(address, 2 * page).get(JAVA_LONG, page)).isEqualTo(42);
    assertThat(Libc.pread(fd, address, 100, 2 * page - 5)).isEqualTo(5);
    Libc.munmap(address, 2 * page);
    Libc.close(fd);
  }

  @Test
  void failuresCarryTheirErrno() {
    assertThat(Libc.madvise(1, 1, Libc.MADV_DONTFORK)).isEqualTo(ErrnoException.EINVAL);
    assertThat(Libc.ioctl(-1, 0, MemorySegment.NULL)).isEqualTo(-EBADF);
    assertThatThrownBy(() -> Libc.open("/proc/self/absent", Libc.O_RDONLY))
        .hasMessage("open failed with ENOENT");
    assertThatThrownBy(
            () -> Libc.mmap(0, 0, Libc.PROT_READ, Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS, -1, 0))
        .hasMessage("mmap failed with EINVAL");
  }

  @Test
  void onlyLoadedLibrariesAreSearched() {
    assertThat(Libc.findLoaded("libc.so.6", "fork")).isPresent();
    assertThat(Libc.findLoaded("libc.so.6", "no_such_function")).isEmpty();
    assertThat(Libc.findLoaded("libBrokenLocale.so.1", "__ctype_get_mb_cur_max")).isEmpty();
  }

  @Test
  void anotherSystemIsAReason() {
    assertThat(Libc.probe("Mac OS X", "aarch64").orElseThrow()).contains("Mac OS X");
    assertThat(Libc.probe("Linux", "ppc64le").orElseThrow()).contains("ppc64le");
  }

  @Test
  void deniedNativeAccessIsAReasonThatNamesTheFlag() {
    assertThat(
            Command.run(ChildJvm.of(List.of("--illegal-native-access=deny"), Probe.class))
                .succeeded())
        .contains("false", "--enable-native-access=ALL-UNNAMED");
  }

  @Test
  void aLibibverbsThatCannotBeLoadedIsAReasonThatNamesThePackage(@TempDir Path folder)
      throws Exception {
    Files.createFile(folder.resolve("libibverbs.so.1"));
    assertThat(
            Command.run(ChildJvm.of(Probe.class), Map.of("LD_LIBRARY_PATH", folder.toString()))
                .succeeded())
        .contains("false", "install libibverbs1");
  }

  static final class Probe {
    public static void main(String[] arguments) {
      System.out.println(
          VerbsTracker.isOn() + " " + VerbsReport.take().listProblem().orElseThrow());
    }
  }
}
