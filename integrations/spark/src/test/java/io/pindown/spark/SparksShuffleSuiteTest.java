package io.pindown.spark;

import static io.pindown.spark.Cluster.OVER_TCP;
import static io.pindown.spark.Cluster.PLUGIN;
import static io.pindown.spark.TwoNodes.STRICT;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.apache.spark.ShuffleSuite;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.scalatest.tools.Runner;

/** Runs Spark's own {@code ShuffleSuite} on the plugin, in strict mode. */
@Tag("slow")
public class SparksShuffleSuiteTest {
  private static final Traffic TRAFFIC = new Traffic();

  /** ScalaTest makes it by reflection. */
  @SuppressWarnings("serial")
  public static final class OnPindown extends ShuffleSuite {
    public OnPindown() {
      Cluster.configure(
          conf(), PLUGIN, OVER_TCP, STRICT, "spark.extraListeners=" + Counting.class.getName());
    }
  }

  /** Spark makes one for each application of the suite. */
  public static final class Counting extends SparkListener {
    @Override
    public void onTaskEnd(SparkListenerTaskEnd task) {
      TRAFFIC.onTaskEnd(task);
    }
  }

  @Test
  @Timeout(value = 30, unit = TimeUnit.MINUTES)
  void passes() {
    assertThat(Runner.run(new String[] {"-oW", "-s", OnPindown.class.getName()})).isTrue();

    Traffic.Totals traffic = TRAFFIC.take();
    assertThat(traffic.rdma()).isPositive().isEqualTo(traffic.remote());
  }
}
