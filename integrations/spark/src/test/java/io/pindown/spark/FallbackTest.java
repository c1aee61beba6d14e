package io.pindown.spark;

import static io.pindown.spark.TwoNodes.KIB;
import static io.pindown.spark.TwoNodes.MIB;
import static io.pindown.spark.TwoNodes.OWNER;
import static io.pindown.spark.TwoNodes.SIM;
import static io.pindown.spark.TwoNodes.STRICT;
import static io.pindown.spark.TwoNodes.times;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Pindown;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.Faults;
import io.pindown.driver.sim.SimulatorDriver;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Whatever goes wrong, each block gets one callback: from RDMA, from Spark's client, or a failure.
 */
class FallbackTest extends WithTwoNodes {
  private static final String NO_DEVICE = "no-such-adapter";

  @ParameterizedTest
  @ValueSource(strings = {NO_DEVICE, SIM + "&endpoints=false"})
  void aReaderWithNoUsableDeviceUsesSparksClientAndCountsIt(String device) throws IOException {
    nodes.start(SIM, device);
    Map<String, byte[]> blocks = nodes.write(0, 0, 10, 20);

    nodes.assertFetches(blocks);

    assertThat(reader("fallbackBlocks.noDevice")).isEqualTo(2);
    assertThat(reader("fallbackBytes")).isEqualTo(30);
    assertThat(reader("rdmaBytes")).isZero();
  }

  @Test
  void theReasonIsLoggedOnceByEachExecutorAndOnceByTheDriver() throws IOException {
    nodes.start(SIM, NO_DEVICE);
    Map<String, byte[]> blocks = nodes.write(0, 0, 10);
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    PrintStream original = System.err;
    System.setErr(new PrintStream(log, true, UTF_8));
    try {
      nodes.assertFetches(blocks);
      nodes.assertFetches(blocks);
      nodes.reader = nodes.node("another reader", NO_DEVICE);
      nodes.assertFetches(blocks);
      new DirectoryClient(nodes.directory).lookUp(OWNER); // The driver takes its messages in turn.
    } finally {
      System.setErr(original);
    }

    assertThat(log.toString(UTF_8).lines().filter(line -> line.contains("noDevice")))
        .hasSize(3)
        .allSatisfy(line -> assertThat(line).contains("WARN", NO_DEVICE))
        .satisfiesOnlyOnce(line -> assertThat(line).contains("Directory"));
  }

  @Test
  void aStrictReaderWithNoDeviceFailsItsTask() throws IOException {
    nodes.start(SIM, NO_DEVICE, STRICT);
    Map<String, byte[]> blocks = nodes.write(0, 0, 10);

    assertThatThrownBy(() -> nodes.assertFetches(blocks))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContainingAll(Settings.STRICT, NO_DEVICE);
    assertThat(nodes.askedOfSpark).isEmpty();
  }

  @Test
  void anOwnerWithNoDeviceIsLookedUpOnceForManyFetches() throws IOException {
    nodes.start(NO_DEVICE, SIM);
    Map<String, byte[]> blocks = nodes.write(0, 0, 10);
    try (TaskClient task = nodes.newTask()) {
      Stream.generate(() -> Received.from(task, blocks.keySet(), null))
          .limit(20)
          .toList()
          .forEach(received -> received.assertAre(blocks));
    }

    assertThat(reader("fallbackBlocks.peerUnavailable")).isEqualTo(20);
    assertThat(nodes.lookUps).hasValueLessThan(5);
  }

  @Test
  void strictModeFailsTheFetchWithTheOwnersReason() throws IOException {
    nodes.start(NO_DEVICE, SIM, STRICT);
    Map<String, byte[]> blocks = nodes.write(0, 0, 10, 20);
    try (TaskClient task = nodes.newTask()) {
      assertThat(Received.from(task, blocks.keySet(), null).await().failures.values())
          .hasSize(2)
          .allSatisfy(cause -> assertThat(cause).hasMessageContainingAll("strict", NO_DEVICE));
    }
    assertThat(nodes.askedOfSpark).isEmpty();
  }

  @Test
  void anOwnerThatIsLateIsReadByRdmaOnceItIsThere() throws IOException {
    nodes.reader = nodes.node("reader", SIM);
    Map<String, byte[]> blocks = nodes.write(0, 0, 10);
    nodes.assertFetches(blocks);
    assertThat(reader("fallbackBytes")).isEqualTo(10);

    nodes.owner = nodes.node(OWNER, SIM);

    Eventually.passes(() -> {
      nodes.assertFetches(blocks);
      assertThat(reader("rdmaBytes")).isPositive();
    });
  }

  @Test
  void onlyTheBlocksThatAnOwnerDidNotLiveToServeGoToSparksClient() throws IOException {
    nodes.start(SIM, SIM + "&delayMicros=200000");
    Map<String, byte[]> blocks = nodes.write(0, 0, times(10_000, 10));
    try (TaskClient task = nodes.newTask()) {
      Received received = Received.from(task, blocks.keySet(), null);
      Eventually.passes(() -> assertThat(received.blocks).isNotEmpty());

      nodes.owner.close();

      received.assertAre(blocks);
      assertThat(task.rdmaBytes.get()).isPositive();
      assertThat(task.fallbackBytes.get()).isPositive().isEqualTo(100_000 - task.rdmaBytes.get());
    }
    assertThat(reader("bufferBytes")).isZero();
  }

  @Test
  void anOwnerThatHangsCostsOneTimeout() throws IOException {
    nodes.start(SIM, SIM, Settings.TIMEOUT + "=2s");
    Map<String, byte[]> blocks = nodes.write(0, 0, 10);
    CompletableFuture<Void> wakeUp = new CompletableFuture<>();
    nodes.beforeResolving = wakeUp::join;

    nodes.assertFetches(blocks);
    nodes.assertFetches(blocks);

    assertThat(reader("fallbackBlocks.timeout")).isEqualTo(2);
    assertThat(nodes.lookUps).as("the second fetch did not try").hasValue(1);
    wakeUp.complete(null);
    nodes.assertNothingIsHeld();
  }

  @Test
  void noFetchWaitsAgainForADataPathThatCarriedNothing() throws IOException {
    nodes.start(SIM, SIM + "&delayMicros=60000000", Settings.TIMEOUT + "=500ms");
    Map<String, byte[]> blocks = nodes.write(0, 0, 10);
    nodes.assertFetches(blocks);
    CompletableFuture<Void> answer = new CompletableFuture<>();
    nodes.beforeLookUp = answer::join;

    Eventually.passes(() -> assertThat(nodes.lookUps).as("an attempt by itself").hasValue(2));
    nodes.assertFetches(blocks);

    assertThat(reader("fallbackBytes")).isEqualTo(20);
    assertThat(owner("servedCopiedBytes")).isZero();
    answer.complete(null);
  }

  @Test
  void anOwnerThatHungIsReadByRdmaOnceItAnswersAgain() throws IOException {
    nodes.start(SIM, SIM, Settings.TIMEOUT + "=1s");
    Map<String, byte[]> blocks = nodes.write(0, 0, 10);
    CompletableFuture<Void> wakeUp = new CompletableFuture<>();
    nodes.beforeResolving = wakeUp::join;
    nodes.assertFetches(blocks);

    wakeUp.complete(null);

    Eventually.passes(() -> {
      nodes.assertFetches(blocks);
      assertThat(reader("rdmaBytes")).isPositive();
    });
  }

  @Test
  void readsThatTakeTooLongAreStoppedBeforeTheirBuffersGoBack() throws IOException {
    AtomicInteger transfers = new AtomicInteger();
    CompletableFuture<Void> wakeUp = new CompletableFuture<>();
    Faults onlyTheProbePasses =
        step -> {
          if (step == Faults.Step.TRANSFER && transfers.incrementAndGet() > 1) {
            wakeUp.join();
          }
        };
    Pindown slow =
        PindownBuilder.empty().driver(new SimulatorDriver().withFaults(onlyTheProbePasses)).build();
    nodes.owner = nodes.node(OWNER, SIM);
    nodes.reader = nodes.node("reader", () -> slow.open(SIM), Settings.TIMEOUT + "=2s");
    Map<String, byte[]> blocks = nodes.write(0, 0, 10, 20, 30);
    nodes.assertFetches(blocks);

    assertThat(reader("fallbackBlocks.timeout")).isEqualTo(3);
    nodes.assertNothingIsHeld();
    wakeUp.complete(null);
  }

  @Test
  void aFailedReadIsTriedAgainOnANewConnection() throws IOException {
    nodes.start(SIM, SIM + "&failTransfer=3", STRICT);
    Map<String, byte[]> blocks = nodes.write(0, 0, 10, 3 * MIB, 30);

    nodes.assertFetches(blocks);

    assertThat(reader("retries")).isEqualTo(1);
    assertThat(reader("rdmaBytes")).isEqualTo(bytesOf(blocks));
    nodes.assertNothingIsHeld();
  }

  @Test
  void aFlippedBitIsCaughtAndTheBlockIsReadAgain() throws IOException {
    nodes.start(SIM, SIM + "&corruptTransfer=3", STRICT);

    nodes.assertFetches(nodes.write(0, 0, 10, 3 * MIB, 30));

    assertThat(reader("checksumFailures")).isEqualTo(1);
    nodes.assertNothingIsHeld();
  }

  @Test
  void aBlockThatIsDamagedOnDiskFailsAloneAndIsNotLeftToSparksClient() throws IOException {
    nodes.start(SIM, SIM);
    // The damaged block is found in an answer that begins inside the block before it.
    Map<String, byte[]> blocks = nodes.write(0, 0, BlockLocator.MAX_ANSWER_BYTES + 10, 20, 30);
    nodes.damage.put("shuffle_0_0_1", "a bit has flipped");
    try (TaskClient task = nodes.newTask()) {
      Received received = Received.from(task, List.copyOf(blocks.keySet()), null).await();

      assertThat(received.failures.remove("shuffle_0_0_1")).hasMessageContaining("has flipped");
      blocks.remove("shuffle_0_0_1");
      received.assertAre(blocks);
    }
    assertThat(nodes.askedOfSpark).isEmpty();
    assertThat(reader("checksumFailures")).isEqualTo(1);
    nodes.assertNothingIsHeld();
  }

  @Test
  void aMissingBlockIsLeftToSparksClientAndTheConnectionLives() throws IOException {
    nodes.start(SIM, SIM);
    Map<String, byte[]> blocks = nodes.write(0, 0, 10, 20);
    try (TaskClient task = nodes.newTask()) {
      List<String> names = List.of("shuffle_0_0_0", "shuffle_0_9_0", "shuffle_0_0_1");

      assertThat(Received.from(task, names, null).await().failures).containsOnlyKeys(names.get(1));

      assertThat(nodes.askedOfSpark).isEqualTo(names.subList(1, 3));
      assertThat(reader("fallbackBlocks.blockUnavailable")).isEqualTo(2);
    }
    nodes.assertFetches(blocks);
    assertThat(nodes.lookUps).hasValue(1);
  }

  @Test
  void aFileShorterThanItsIndexSaysIsRefused() throws IOException {
    nodes.start(SIM, SIM, STRICT);
    nodes.write(0, 0, 100);
    nodes.declare("shuffle_0_0_1", nodes.file(0, 0), 100, 8 * KIB);

    assertFails("shuffle_0_0_1", "its index gives 8192 bytes at 100");
  }

  @Test
  void onlyShuffleBlocksAreServed() throws IOException {
    nodes.start(SIM, SIM, STRICT);
    nodes.write(0, 0, 100);
    nodes.declare("rdd_1_1", nodes.file(0, 0), 0, 100);

    assertFails("rdd_1_1", "not a block of a map file");
  }

  @Test
  void anErrorOnTheOwnerIsAnswered() throws IOException {
    nodes.start(SIM, SIM, STRICT);
    nodes.write(0, 0, 100);
    nodes.beforeResolving =
        () -> {
          throw new OutOfMemoryError("the owner's heap");
        };

    assertFails("shuffle_0_0_0", "the owner's heap");
  }

  @Test
  void aReaderThatCanPinNothingUsesSparksClient() throws IOException {
    nodes.start(SIM, SIM + "&maxRegionLength=4096");

    nodes.assertFetches(nodes.write(0, 0, 100 * KIB));

    assertThat(reader("fallbackBlocks.noMemory")).isEqualTo(1);
    nodes.assertNothingIsHeld();
  }

  @Test
  void aReaderDoesNotWaitForMemoryThatItsOwnFetchHoldsUnderALimit() throws IOException {
    // The one registration is a receive slab, which is too small for the block.
    nodes.start(SIM, SIM + "&maxRegions=1", Settings.TIMEOUT + "=1d");

    nodes.assertFetches(nodes.write(0, 0, 3 * MIB));

    assertThat(reader("fallbackBlocks.noMemory")).isEqualTo(1);
    nodes.assertNothingIsHeld();
  }

  @Test
  void pushMergedChunksGoToSparksClient() throws IOException {
    nodes.start(SIM, SIM);
    byte[] bytes = nodes.write(0, 0, 100).get("shuffle_0_0_0");
    nodes.declare("shuffleChunk_0_0_1_2", nodes.file(0, 0), 0, 100);

    nodes.assertFetches(Map.of("shuffleChunk_0_0_1_2", bytes));

    assertThat(reader("fallbackBlocks.pushMerged")).isEqualTo(1);
  }

  private void assertFails(String block, String message) {
    try (TaskClient task = nodes.newTask()) {
      assertThat(Received.from(task, List.of(block), null).await().failures.get(block))
          .hasMessageContaining(message);
    }
    nodes.assertNothingIsHeld();
  }
}
