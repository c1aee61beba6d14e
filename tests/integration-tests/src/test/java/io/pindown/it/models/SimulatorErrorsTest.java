package io.pindown.it.models;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.testsupport.ErrorInjector;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(ErrorInjector.class)
class SimulatorErrorsTest {
  private static final List<String> STEPS = List.of("io.pindown.driver", "io.pindown.spi.model");

  /**
   * The first two devices have one key, so they register again only if it came back. The other
   * emulators may lose an entry of their made-up tables, and must go on working.
   */
  @Test
  void anErrorInsideAModelLeavesNoRegistrationBehind() throws Exception {
    Pindown pindown = Pindown.load();
    for (String name :
        List.of(
            "sim?maxRegions=1&",
            "sim:mlx5?maxRegions=1&reuseKeys&",
            "sim:efa?",
            "sim:mthca?segments=64&",
            "sim:ehca?")) {
      ErrorInjector.atEveryStep(
          STEPS,
          trial -> {
            try (Arena arena = Arena.ofShared();
                Device device = pindown.open(name + "pinning=none");
                Domain domain = device.newDomain()) {
              MemorySegment memory = arena.allocate(64, 64);
              trial.inject(() -> domain.register(memory, Access.REMOTE_WRITE).close());
              assertThat(domain.stats().registrations()).as(name).isZero();
              domain.register(memory, Access.REMOTE_WRITE).close();
            }
          });
    }
  }
}
