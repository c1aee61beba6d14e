package io.pindown.ffi.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.CFixtures;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.util.List;
import org.junit.jupiter.api.Test;

class NumaTest {
  @Test
  void theKernelsListsAreRead() {
    assertThat(Numa.parseList("0-2,5,64-65")).containsExactly(0, 1, 2, 5, 64, 65);
    assertThat(Numa.parseList("")).isEmpty();
  }

  @Test
  void theProcessRunsOnNodesOfThisMachine() {
    Facilities.require(!Numa.nodes().isEmpty(), "a kernel with NUMA");
    assertThat(Numa.cpuNodes()).isNotEmpty().isSubsetOf(Numa.nodes());
    assertThat(Numa.memoryNodes()).isNotEmpty().isSubsetOf(Numa.nodes());
  }

  @Test
  void theConstantsAreThoseOfTheHeaders() {
    String program = CFixtures.build("src/test/c/numa_constants.c").toString();
    assertThat(Command.run(List.of(program)).succeeded())
        .isEqualTo(Numa.SYS_MBIND + " " + Numa.MPOL_PREFERRED + " " + Numa.MPOL_BIND);
  }
}
