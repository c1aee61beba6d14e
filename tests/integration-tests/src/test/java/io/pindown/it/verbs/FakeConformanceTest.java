package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.PINDOWN;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testkit.runner.Conformance;
import io.pindown.testkit.runner.Note;
import io.pindown.testkit.runner.Outcome;
import io.pindown.testkit.runner.Result;
import io.pindown.testsupport.FakeDevice.Profile;
import io.pindown.testsupport.FakeVerbs;
import java.util.List;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The kit on each profile of the fake. */
class FakeConformanceTest {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  @ParameterizedTest
  @EnumSource
  void theKitPassesOnEachFamily(Profile profile) {
    VERBS.add("dev0").profile(profile);
    List<Result> results = Conformance.run(PINDOWN, "dev0", Conformance.DEFAULT_SEED, _ -> {});
    assertThat(results)
        .filteredOn(each -> each.outcome() == Outcome.FAILED)
        .map(Result::message)
        .isEmpty();
    // EFA has no endpoints, and so refuses the rules that move data.
    assertThat(results)
        .filteredOn(each -> each.outcome() == Outcome.PASSED)
        .hasSizeGreaterThanOrEqualTo(profile == Profile.EFA ? 10 : 31);
    assertThat(results)
        .filteredOn(
            each -> each.notes().stream().anyMatch(note -> note.kind() == Note.Kind.SHORTFALL))
        .isEmpty();
  }
}
