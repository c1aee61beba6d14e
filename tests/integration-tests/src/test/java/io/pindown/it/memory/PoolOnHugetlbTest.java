package io.pindown.it.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Region;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class PoolOnHugetlbTest {
  @Test
  void slabsUseHugetlbPagesWhereSomeAreReserved() throws IOException {
    try (HugePages _ = HugePages.reserve(1);
        Loopback loop = RealKernel.open("sim");
        Region buffer = loop.device.newDomain().newPool(Access.LOCAL_WRITE).allocate(100)) {
      String start = "%x-".formatted(buffer.segment().address());
      assertThat(
              Files.readAllLines(Path.of("/proc/self/smaps")).stream()
                  .dropWhile(line -> !line.startsWith(start))
                  .filter(line -> line.startsWith("KernelPageSize"))
                  .findFirst())
          .hasValueSatisfying(line -> assertThat(line).endsWith(" 2048 kB"));
    }
  }
}
