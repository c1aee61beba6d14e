package io.pindown.core.internal.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.RegisterOptions;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.RegionRequest;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Error numbers that only an adapter would give, over real memory that is in good order. */
class DiagnosisTest {
  private static final Capabilities SIXTEEN_KEYS = Capabilities.builder().maxRegions(16).build();

  @ParameterizedTest
  @CsvSource({
    "12, 16, KEY_LIMIT, allows 16 registrations and holds 16",
    "12, 3, TABLE_LIMIT, 3 registrations of 12 KiB",
    "28, 3, TABLE_LIMIT, huge pages",
    "11, 3, CGROUP_LIMIT, rdma.max",
    "14, 3, UNMAPPED, dma-buf",
    "14, 3, UNMAPPED, no other thread",
    "22, 3, INVALID_ARGUMENT, Device.capabilities()",
    "95, 3, UNSUPPORTED, rights or options",
    "1, 3, UNAVAILABLE, seccomp",
    "24, 3, UNAVAILABLE, ulimit -n",
    "5, 3, DEVICE_ERROR, EIO"
  })
  void eachNumberHasAReasonAndARemedy(int errno, long live, Reason reason, String words) {
    try (Arena arena = Arena.ofConfined()) {
      PindownException explained = explain(errno, arena.allocate(4096), Access.LOCAL_WRITE, live);
      assertThat(explained.reason()).isEqualTo(reason);
      assertThat(explained)
          .hasMessageStartingWith("Cannot register 4 KiB at 0x")
          .hasMessageContainingAll("LOCAL_WRITE on mlx5_0: ", words)
          .hasCauseInstanceOf(ErrnoException.class);
    }
  }

  @Test
  void aFileThatAnOldKernelRefusesIsNamedWithoutItsControlCharacters(@TempDir Path folder)
      throws IOException {
    Facilities.requireLinux();
    Path file = Files.write(folder.resolve("100%s \r\033[2J done"), new byte[100]);
    try (Arena arena = Arena.ofConfined();
        FileChannel channel = FileChannel.open(file)) {
      MemorySegment mapped = channel.map(FileChannel.MapMode.READ_ONLY, 0, 100, arena);
      PindownException explained = explain(ErrnoException.EFAULT, mapped, Access.REMOTE_READ, 0);
      assertThat(explained.reason()).isEqualTo(Reason.UNPINNABLE);
      assertThat(explained).hasMessageContainingAll("100%s ??[2J done", "MapMode.PRIVATE");
    }
  }

  private static PindownException explain(
      int errno, MemorySegment memory, Access access, long live) {
    RegionRequest request =
        new RegionRequest(memory.address(), memory.byteSize(), access, RegisterOptions.defaults());
    return new Diagnosis("mlx5_0", SIXTEEN_KEYS, live, live * 4096)
        .explain(new ErrnoException("ibv_reg_mr", errno), request);
  }
}
