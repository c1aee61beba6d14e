package io.pindown.it.memory;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The claims about real memory, on a kernel RDMA device. */
@Tag("guest")
class SoftRocePinsTest {
  /** The guest keeps all other writes in memory, where the kernel pins them gladly. */
  private static final Path SCRATCH = Path.of("target", "scratch");

  @Test
  void theMemlockLimitIsNamedAfterEvictionFails() {
    MemlockScenario.assertHoldsOn(RealKernel.SOFT_ROCE);
  }

  @Nested
  class Forks extends ForkClaims {
    Forks() {
      super(SOFT_ROCE);
    }
  }

  @Nested
  class CopyOnWrite extends CopyOnWriteClaims {
    CopyOnWrite() {
      // Emulation moves a few megabytes a second.
      super(SOFT_ROCE, Long.getLong("pindown.test.hugeBuffer", 4 << 20));
    }
  }

  @Nested
  class MemoryKinds extends MemoryKindClaims {
    MemoryKinds() {
      super(SOFT_ROCE, Files.isDirectory(SCRATCH) ? SCRATCH : Path.of("/dev/shm"));
    }
  }
}
