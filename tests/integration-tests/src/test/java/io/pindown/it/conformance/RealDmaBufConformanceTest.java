package io.pindown.it.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pindown.Pindown;
import io.pindown.ffi.internal.os.HostDmaBuf;
import io.pindown.testkit.runner.Conformance;
import io.pindown.testkit.runner.Outcome;
import io.pindown.testkit.runner.Result;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The kit's rule on dma-buf with a real one, for which a memfd stands in on most hosts. */
@Tag("guest")
class RealDmaBufConformanceTest {
  private static final int RULE = 38;

  @ParameterizedTest
  @ValueSource(strings = {"sim", "sim:mlx5"})
  void theSimulatorMovesExactBytes(String device) {
    Optional<String> problem = HostDmaBuf.udmabufUnavailable();
    assumeTrue(problem.isEmpty(), () -> "needs a kernel with udmabuf: " + problem.orElseThrow());
    Result verdict = Conformance.check(Pindown.load(), device, 1, RULE);
    assertThat(verdict.outcome()).as(verdict.message()).isEqualTo(Outcome.PASSED);
    assertThat(verdict.notes()).isEmpty();
  }
}
