package io.pindown.spark;

import static io.pindown.spark.TwoNodes.MIB;
import static io.pindown.spark.TwoNodes.STRICT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  private static Settings read(String... settings) {
    return Settings.from(TwoNodes.conf(settings), 1);
  }

  @Test
  void theDefaultsFollowSparksOwnSettings() {
    assertThat(read().budget().total()).isEqualTo(256L * MIB);
    Settings settings = Settings.from(TwoNodes.conf("spark.network.timeout=300"), 8);

    assertThat(settings.budget().total()).isEqualTo(2L * 8 * 48 * MIB);
    assertThat(settings.timeout()).isEqualTo(Duration.ofMinutes(5));
    assertThat(settings.device()).isEmpty();
    assertThat(settings.strict()).isFalse();
  }

  @Test
  void aPausedOwnerIsNotWaitedForLongIfTheShuffleServiceCanServeItsBlocks() {
    String service = "spark.shuffle.service.enabled=true";

    assertThat(read(service, "spark.network.timeout=300").timeout()).hasSeconds(2);
    assertThat(read(service, STRICT).timeout()).hasSeconds(120);
    assertThat(read(service, Settings.TIMEOUT + "=9s").timeout()).hasSeconds(9);
  }

  @Test
  void valuesAreReadAsPeopleTypeThem() {
    Settings settings =
        read(
            "spark.pindown.strict= TRUE ",
            "spark.pindown.device=mlx5_0?port=2 ",
            "spark.pindown.pinBudget=2GB",
            "spark.pindown.timeout=2min");

    assertThat(settings.strict()).isTrue();
    assertThat(settings.device()).hasValue("mlx5_0?port=2");
    assertThat(settings.budget().total()).isEqualTo(2L << 30);
    assertThat(settings.timeout()).isEqualTo(Duration.ofMinutes(2));
  }

  @ParameterizedTest
  @CsvSource({
    "spark.pindown.strict, yes, true or false",
    "spark.pindown.pinBudget, 512, at least 4m",
    "spark.pindown.pinBudget, lots, Size must be",
    "spark.pindown.timeout, 0, at least 1ms",
    "spark.pindown.idleTimeout, -5s, at least 1ms",
    "spark.pindown.port, 70000, from 1024 to 65535",
    "spark.pindown.stritc, true, spark.pindown.strict"
  })
  void aWrongSettingIsRefusedByName(String key, String value, String hint) {
    assertThatThrownBy(() -> read(key + "=" + value))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll(key, hint);
  }

  @Test
  void everyShareOfAnyBudgetHoldsWhatIsPutInIt() {
    Random random = new Random(1);
    for (int i = 0; i < 10_000; i++) {
      long total = 4 * MIB + random.nextLong(1L << random.nextInt(1, 44));
      PinBudget budget = PinBudget.of(total, random.nextLong(1L << random.nextInt(1, 40)));

      assertThat(budget.receive() + budget.transit() + budget.staging()).isEqualTo(total);
      assertThat(Math.min(budget.transit(), Math.min(budget.receive(), budget.staging())))
          .isGreaterThanOrEqualTo(2L * budget.pieceLength());
    }
  }

  @Test
  void anUnknownSparkKeepsItsOwnShuffleOrInStrictModeDoesNotStart() {
    assertThat(PindownShuffleManager.checkVersion("4.3.0-vendor1", read())).isTrue();
    assertThat(PindownShuffleManager.checkVersion("4.20.0", read())).isFalse();
    assertThatThrownBy(() -> PindownShuffleManager.checkVersion("4.4.0", read(STRICT)))
        .hasMessageContainingAll("4.2 and 4.3", "4.4.0");
  }
}
