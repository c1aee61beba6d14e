package io.pindown.it.memory;

import java.nio.file.Path;
import org.junit.jupiter.api.Nested;

/** The claims about real memory, on this machine's kernel. */
class IoUringPinsTest {
  @Nested
  class Forks extends ForkClaims {
    Forks() {
      super(SIMULATOR);
    }
  }

  @Nested
  class CopyOnWrite extends CopyOnWriteClaims {
    CopyOnWrite() {
      super(SIMULATOR, 100 << 20);
    }
  }

  @Nested
  class MemoryKinds extends MemoryKindClaims {
    MemoryKinds() {
      super(SIMULATOR, Path.of("target"));
    }
  }
}
