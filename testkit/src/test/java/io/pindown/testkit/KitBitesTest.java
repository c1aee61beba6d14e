package io.pindown.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Pindown;
import io.pindown.testkit.runner.Conformance;
import io.pindown.testkit.runner.Note;
import io.pindown.testkit.runner.Outcome;
import io.pindown.testkit.runner.Result;
import io.pindown.testkit.runner.Rule;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class KitBitesTest {
  private static final String TIMEOUT = "pindown.kit.timeoutSeconds";

  @Test
  void withoutItsDefectTheDriverPassesEveryRuleAndProgressIsReported() {
    Facilities.requireLinux();
    List<Object> heard = new ArrayList<>();
    List<Result> results =
        Conformance.run(BrokenDriver.with(Defect.NONE), BrokenDriver.DEVICE, 1, heard::add);
    assertThat(results)
        .allSatisfy(
            result -> assertThat(result.outcome()).as(result.message()).isEqualTo(Outcome.PASSED));
    assertThat(heard).isEqualTo(Conformance.rules());
  }

  @Test
  void aDeviceMayReorderWorkIfItSaysSo() {
    Result verdict =
        Conformance.check(BrokenDriver.with(Defect.DECLARED_DISORDER), BrokenDriver.DEVICE, 1, 22);
    assertThat(verdict.outcome()).as(verdict.message()).isEqualTo(Outcome.PASSED);
  }

  static Stream<Defect> defects() {
    return Arrays.stream(Defect.values()).filter(defect -> defect.rule > 0);
  }

  @AfterEach
  void restoreTheTimeout() {
    System.clearProperty(TIMEOUT);
  }

  @ParameterizedTest
  @MethodSource("defects")
  void aDefectFailsItsRule(Defect defect) {
    Facilities.requireLinux();
    if (defect.hangs()) {
      System.setProperty(TIMEOUT, "1");
    }
    Result verdict =
        Conformance.check(BrokenDriver.with(defect), BrokenDriver.DEVICE, 7, defect.rule);
    assertThat(verdict.outcome()).isEqualTo(Outcome.FAILED);
    assertThat(verdict.message())
        .startsWith("Rule " + defect.rule + " is broken on sim:broken")
        .containsPattern(defect.symptom)
        .endsWith("Seed: 7");
  }

  @Test
  void everyRuleHasADefectAndAPlaceInTheManual() throws IOException {
    String manual = Files.readString(Path.of("../docs/vendor/driver-rules.md"));
    for (Rule rule : Conformance.rules()) {
      assertThat(Defect.values()).anyMatch(defect -> defect.rule == rule.number());
      assertThat(manual).contains("| " + rule.number() + " | " + rule.title() + " |");
    }
  }

  @Test
  void aVendorsTestFailsWithTheSmallestLayout() {
    DriverConformance test =
        new DriverConformance() {
          @Override
          protected String device() {
            return BrokenDriver.DEVICE;
          }

          @Override
          protected Pindown pindown() {
            return BrokenDriver.with(Defect.FIRST_BREAK_UNCHECKED);
          }
        };
    assertThat(test.rules()).hasSameSizeAs(Conformance.rules());
    DynamicTest rule =
        test.rules()
            .filter(each -> each.getDisplayName().startsWith("Rule 20:"))
            .findAny()
            .orElseThrow();
    assertThatThrownBy(rule.getExecutable()::execute)
        .isInstanceOf(AssertionError.class)
        .hasMessageContaining("--length 8192 --extents 0x103dcb4000+0x1000,0x103dd5d000+0x1000");
  }

  @Test
  void whatADeviceLacksMustBeRefusedAndIsNeverAPass() {
    Result verdict = Conformance.check(Pindown.load(), "sim?endpoints=false", 1, 6);
    assertThat(verdict.outcome()).isEqualTo(Outcome.REFUSED);
    assertThat(verdict.message()).contains("no endpoints");
  }

  @Test
  void aPassSaysWhatWasRefusedAndWhatWasNotExercised() {
    Result rights = Conformance.check(Pindown.load(), "sim?access=local-write+remote-read", 1, 5);
    assertThat(rights.outcome()).isEqualTo(Outcome.PASSED);
    assertThat(rights.notes()).contains(new Note(Note.Kind.REFUSED, "no LOCAL_WRITE+REMOTE_WRITE"));
    Result plans = Conformance.check(Pindown.load(), "sim", 1, 20);
    assertThat(plans.outcome()).isEqualTo(Outcome.PASSED);
    assertThat(plans.notes()).extracting(Note::kind).containsExactly(Note.Kind.NOT_EXERCISED);
    assertThat(plans.message()).contains("no model");
  }

  @Test
  void aModelIsPlannedWithItsOwnOptionsAlone() {
    String device = BrokenDriver.DEVICE + "?delayMicros=1&maxRegions=99&atomics=false&fork=off";
    Result verdict = Conformance.check(BrokenDriver.with(Defect.NONE), device, 1, 20);
    assertThat(verdict.outcome()).as(verdict.message()).isEqualTo(Outcome.PASSED);
    assertThat(verdict.notes()).isEmpty();
  }
}
