package io.pindown.spark;

import static io.pindown.spark.TwoNodes.MIB;
import static io.pindown.spark.TwoNodes.SIM;
import static io.pindown.spark.TwoNodes.SMALL_BUDGET;
import static io.pindown.spark.TwoNodes.STRICT;
import static io.pindown.spark.TwoNodes.times;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.junit.jupiter.api.Test;

/** What is pinned is given back, however its use ends. */
class CleanUpTest extends WithTwoNodes {
  @Test
  void aRemovedShuffleLeavesNothingPinned() throws IOException {
    nodes.start(SIM, SIM, STRICT, SMALL_BUDGET);
    nodes.assertFetches(nodes.write(0, 0, 3 * MIB));
    nodes.assertNothingIsHeld();
    assertThat(owner("pinnedBytes")).isPositive();

    nodes.owner.trim();
    nodes.reader.trim();

    assertThat(owner("pinnedBytes")).isZero();
    assertThat(reader("pinnedBytes")).isZero();
  }

  @Test
  void aTaskCancelledWithReadsInFlightLeavesNothingAndBreaksNoOtherTask() throws IOException {
    nodes.start(SIM, SIM + "&delayMicros=200000", STRICT);
    Map<String, byte[]> blocks = nodes.write(0, 0, times(5000, 100));
    TaskClient task = nodes.newTask();
    Received received = Received.from(task, blocks.keySet(), null);
    Eventually.passes(() -> assertThat(received.blocks).isNotEmpty());

    task.endTask(true);

    nodes.assertNothingIsHeld();
    Eventually.passes(() -> assertThat(reader("pinnedBytes")).isZero());
    assertThat(received.blocks).hasSizeLessThan(5000);
    nodes.assertFetches(nodes.write(1, 0, 10));
    assertThat(nodes.lookUps).as("the connection lived").hasValue(1);
  }

  @Test
  void blocksThatATaskNeverReleasedAreTakenBackAndCannotBeRead() throws IOException {
    nodes.start(SIM, SIM, STRICT);
    Map<String, byte[]> blocks = nodes.write(0, 0, 10, 3 * MIB);
    Received received;
    try (TaskClient task = nodes.newTask()) {
      received = Received.from(task, blocks.keySet(), null).await();
      assertThat(reader("bufferBytes")).isGreaterThan(3 * MIB);
    }

    nodes.assertNothingIsHeld();
    for (ManagedBuffer block : received.blocks.values()) {
      assertThatThrownBy(() -> block.createInputStream().readAllBytes())
          .isInstanceOf(IllegalStateException.class);
    }
  }

  @Test
  void aBlockThatOutlivesItsExecutorThrowsInsteadOfCrashing() throws IOException {
    nodes.start(SIM, SIM, STRICT);
    Map<String, byte[]> blocks = nodes.write(0, 0, MIB);
    Received received = Received.from(nodes.newTask(), blocks.keySet(), null).await();
    InputStream block = received.blocks.get("shuffle_0_0_0").createInputStream();

    nodes.reader.close();

    assertThatThrownBy(block::readAllBytes).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void anIdleExecutorUnpinsEverything() throws IOException {
    nodes.start(SIM, SIM, STRICT, SMALL_BUDGET, Settings.IDLE_TIMEOUT + "=100ms");
    Map<String, byte[]> blocks = nodes.write(0, 0, 3 * MIB);
    nodes.assertFetches(blocks);

    Eventually.passes(() -> assertThat(owner("pinnedBytes") + reader("pinnedBytes")).isZero());
    nodes.assertFetches(blocks);
  }

  @Test
  void theLeasesOfAReaderThatDiesEnd() throws Exception {
    nodes.start(SIM, SIM);
    try (BareReader reader = takeALease()) {
      assertThat(owner("leases")).isEqualTo(1);
      assertThat(owner("bufferBytes")).isPositive();
    }

    nodes.assertNothingIsHeld();
  }

  @Test
  void aReaderThatHangsIsDisconnected() throws Exception {
    nodes.start(SIM, SIM, Settings.TIMEOUT + "=200ms");
    try (BareReader reader = takeALease()) {
      nodes.assertNothingIsHeld();
      Eventually.until(() -> !reader.client.isActive());
    }
  }

  private BareReader takeALease() throws Exception {
    List<String> names = List.copyOf(nodes.write(0, 0, 10).keySet());
    BareReader reader = new BareReader(nodes);
    assertThat(reader.connect()).isInstanceOf(Protocol.Connect.class);
    assertThat(reader.ask(new Protocol.Locate(0, names))).isInstanceOf(Protocol.Located.class);
    return reader;
  }
}
