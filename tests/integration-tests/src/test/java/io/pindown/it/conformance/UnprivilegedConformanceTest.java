package io.pindown.it.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Pindown;
import io.pindown.testkit.runner.Conformance;
import io.pindown.testkit.runner.Result;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import org.junit.jupiter.api.Test;

class UnprivilegedConformanceTest {
  @Test
  void theKitPassesOnRealPinsUnderTheUsualMemlockLimit() {
    String report = Command.run(ChildJvm.unprivileged(8 << 20, ChildJvm.of(Kit.class))).succeeded();
    assertThat(report)
        .doesNotContain("FAILED")
        .contains("19 PASSED a region of this size is refused with MEMLOCK_LIMIT", "20 PASSED");
  }

  @Test
  void underASmallerLimitTheKitNamesTheMachineAsTheCause() {
    Command run = Command.run(ChildJvm.unprivileged(64 << 10, ChildJvm.of(Kit.class)));
    assertThat(run.output())
        .contains("cannot be checked", "this machine's memlock limit is 64 KiB", "ulimit -l")
        .doesNotContain("is broken");
  }

  static final class Kit {
    public static void main(String[] arguments) {
      for (Result result : Conformance.run(Pindown.load(), "sim?pinning=kernel", 1, _ -> {})) {
        System.out.println(
            result.rule().number() + " " + result.outcome() + " " + result.message());
      }
    }
  }
}
