package io.pindown.ffi.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.Facilities;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProcFilesTest {
  private static final List<String> LIMITS =
      List.of("Max locked memory         65536                unlimited            bytes     ");
  private static final List<String> HOST_USERS = List.of("         0          0 4294967295");

  @ParameterizedTest
  @CsvSource({
    "4.18.0-553.el8_10.x86_64, false, false",
    "5.10.0-28-amd64, false, false",
    "5.12, true, false",
    "6.1.0-18-cloud-arm64, true, false",
    "6.2.0, true, true",
    "7.0.1, true, true"
  })
  void aReleaseTellsWhatItsPinsDo(String release, boolean copies, boolean unshares) {
    KernelVersion version = new KernelVersion(release);
    assertThat(version.copiesPinnedPagesAtFork()).isEqualTo(copies);
    assertThat(version.pinsUnshare()).isEqualTo(unshares);
  }

  @Test
  void theMemlockLimitLeavesWhatIsNotPinned() {
    Memlock memlock =
        Memlock.parse(
            LIMITS, List.of("VmPin:\t      12 kB", "CapEff:\t0000000000000004"), HOST_USERS);
    assertThat(memlock).isEqualTo(new Memlock(65_536, Long.MAX_VALUE, false, 12_288));
    assertThat(memlock.headroom()).isEqualTo(53_248);
    assertThat(memlock.advice()).contains("the hard limit is unlimited");
  }

  @Test
  void rootIsExemptButNotInARootlessContainer() {
    List<String> root = List.of("CapEff:\t000001ffffffffff");
    assertThat(Memlock.parse(LIMITS, root, HOST_USERS).applies()).isFalse();
    assertThat(Memlock.parse(LIMITS, root, List.of("         0       1000          1")).applies())
        .isTrue();
  }

  @Test
  void withoutProcThereIsNoLimit() {
    assertThat(Proc.lines("/proc/no/such/file")).isEmpty();
    assertThat(Memlock.parse(List.of(), List.of(), List.of()).applies()).isFalse();
  }

  @Test
  void aMappingKeepsTheSpacesInItsName() {
    assertThat(Mapping.parse("7f00-7fff r--s 00002000 fe:01 42      /data/a  b (deleted)"))
        .isEqualTo(new Mapping(0x7f00, 0x7fff, "r--s", 0x2000, "fe:01", "/data/a  b (deleted)"));
    assertThat(
            Mapping.parse("ffffffffff600000-ffffffffff601000 rw-p 00000000 00:00 0 ").fileBacked())
        .isFalse();
  }

  @Test
  void anInterruptedThreadCanRead() {
    Facilities.requireLinux();
    Thread.currentThread().interrupt();
    try {
      assertThat(Proc.sysctl("vm.max_map_count").orElse(0)).isPositive();
      assertThat(Mapping.overlapping(0, -1)).isNotEmpty();
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
  }
}
