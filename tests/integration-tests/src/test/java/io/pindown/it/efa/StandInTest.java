package io.pindown.it.efa;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.CFixtures;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import io.pindown.testsupport.FakeEfa;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** libfabric's efa provider, which Amazon wrote for the real adapter, accepts the stand-in. */
class StandInTest {
  @ParameterizedTest
  @ValueSource(strings = {"send", "read", "write"})
  void libfabricMovesExactBytesBetweenTwoProcesses(String generation) {
    Facilities.require(Files.exists(Path.of("/usr/include/rdma/fabric.h")), "libfabric-dev");
    Path program = CFixtures.build("src/test/c/libfabric_efa.c", "-lfabric");
    boolean reads = !generation.equals("send");

    String output =
        Command.run(
                FakeEfa.run(List.of(program.toString()), "--generation", generation),
                Map.of(
                    "FI_PROVIDER", "efa",
                    "FI_EFA_ENABLE_SHM_TRANSFER", "0",
                    "FI_EFA_USE_DEVICE_RDMA", reads ? "1" : "0"))
            .succeeded();

    assertThat(output.lines().filter(line -> line.endsWith("is exact"))).hasSize(18);
    assertThat(output).containsPattern(reads ? "and [1-9]\\d* reads" : "and 0 reads");
  }
}
