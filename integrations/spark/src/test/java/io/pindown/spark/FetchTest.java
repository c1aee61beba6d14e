package io.pindown.spark;

import static io.pindown.spark.BlockLocator.MAX_ANSWER_BYTES;
import static io.pindown.spark.TwoNodes.KIB;
import static io.pindown.spark.TwoNodes.MIB;
import static io.pindown.spark.TwoNodes.SIM;
import static io.pindown.spark.TwoNodes.SMALL_BUDGET;
import static io.pindown.spark.TwoNodes.STRICT;
import static io.pindown.spark.TwoNodes.times;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.SimpleDownloadFile;
import org.apache.spark.network.util.TransportConf;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Blocks of every shape arrive by RDMA. All of it is strict, since a fallback would hide faults.
 */
class FetchTest extends WithTwoNodes {
  @Test
  void blocksOfAnyLengthArrive() throws IOException {
    nodes.start(SIM, SIM, STRICT);
    // The third crosses the ends of pieces, and the fourth that of an answer too.
    Map<String, byte[]> blocks = nodes.write(0, 0, 1, 4095, 4 * MIB, MAX_ANSWER_BYTES + 3, 77);

    nodes.assertFetches(blocks);

    assertThat(reader("rdmaBytes")).isEqualTo(bytesOf(blocks));
    assertThat(reader("rdmaBlocks")).isEqualTo(5);
    assertThat(reader("overflowBytes")).isZero();
    assertThat(owner("servedCopiedBytes")).isEqualTo(bytesOf(blocks));
    nodes.assertNothingIsHeld();
  }

  @Test
  void emptyAndBatchBlocksArriveAsTheyAre() throws IOException {
    nodes.start(SIM, SIM, STRICT);
    Map<String, byte[]> blocks = nodes.write(0, 0, 0, 100, 0, 0, 200, 0);
    nodes.declare("shuffle_0_0_1_5", nodes.file(0, 0), 0, 300);
    blocks.put("shuffle_0_0_1_5", Files.readAllBytes(nodes.file(0, 0)));
    blocks.putAll(nodes.write(0, 1, 0));

    nodes.assertFetches(blocks);
  }

  @Test
  void manyTinyBlocksOfManyMapsTakeSeveralAnswers() throws IOException {
    nodes.start(SIM, SIM, STRICT);
    Map<String, byte[]> blocks = new LinkedHashMap<>();
    for (int map = 0; map < 130; map++) {
      blocks.putAll(nodes.write(0, map, times(20, 1 + map)));
    }
    assertThat(blocks).hasSizeGreaterThan(2 * Protocol.MAX_ENTRIES);

    nodes.assertFetches(blocks);
    nodes.assertNothingIsHeld();
  }

  @Test
  void tasksWithMoreReadsThanTheQueueHoldsWaitForRoom() throws IOException {
    nodes.start(SIM, SIM + "&delayMicros=2000", STRICT);
    Map<String, byte[]> blocks = nodes.write(0, 0, times(40, 100));

    assertTasksAllFetch(200, blocks);

    assertThat(reader("retries")).isZero();
    assertThat(nodes.lookUps).as("they share one connection").hasValue(1);
  }

  @Test
  void shuffleFarLargerThanTheBudgetStaysWithinIt() throws IOException {
    nodes.start(SIM, SIM, STRICT, SMALL_BUDGET);
    Map<String, byte[]> blocks = nodes.write(0, 0, 9 * MIB + 1, 300 * KIB, 2 * MIB);

    assertTasksAllFetch(4, blocks);

    assertThat(owner("pinnedBytes")).isBetween(1L, 4L * MIB);
    assertThat(reader("pinnedBytes")).isBetween(1L, 4L * MIB);
    nodes.assertNothingIsHeld();
  }

  @Test
  void aTaskThatHoldsTheWholePoolCanStillFetchForItsOtherReader() throws IOException {
    nodes.start(SIM, SIM, STRICT, SMALL_BUDGET);
    Map<String, byte[]> left = nodes.write(0, 0, times(24, 128 * KIB));
    Map<String, byte[]> right = nodes.write(1, 0, MIB, 5);
    try (TaskClient task = nodes.newTask()) {
      Received unread = Received.from(task, left.keySet(), null).await();
      long overflow = reader("overflowBytes");

      nodes.assertFetches(right);

      assertThat(reader("overflowBytes") - overflow).isGreaterThanOrEqualTo(MIB);
      unread.assertAre(left);
    }
  }

  @Test
  void randomShufflesArriveWhole() throws IOException {
    nodes.start(SIM, SIM + "&delayMicros=1", STRICT, SMALL_BUDGET);
    Random random = new Random(15);
    for (int shuffle = 0; shuffle < 6; shuffle++) {
      Map<String, byte[]> blocks = new LinkedHashMap<>();
      for (int map = random.nextInt(4); map >= 0; map--) {
        int[] lengths = random.ints(12, 0, 21).map(bits -> random.nextInt(1 << bits)).toArray();
        blocks.putAll(nodes.write(shuffle, map, lengths));
      }
      assertTasksAllFetch(3, blocks);
    }
    nodes.assertNothingIsHeld();
  }

  @Test
  void aRequestTooLargeForMemoryGoesToFilesByRdma() throws IOException {
    nodes.start(SIM, SIM, STRICT, SMALL_BUDGET);
    Map<String, byte[]> blocks = nodes.write(0, 0, 5 * MIB, 10);
    Downloads files = new Downloads();
    try (TaskClient task = nodes.newTask()) {
      Received received = Received.from(task, blocks.keySet(), files);

      received.assertAre(blocks);

      assertThat(received.blocks.values()).hasOnlyElementsOfType(FileSegmentManagedBuffer.class);
      assertThat(files.toClean).hasSize(2);
      assertThat(task.rdmaBytes.get()).isEqualTo(bytesOf(blocks));
    }
  }

  @Test
  void aFileThatIsGivenUpHalfWayIsDeleted() throws IOException {
    // The staging share holds 14 pieces, so the 20th transfer is not of the first answer.
    nodes.start(SIM, SIM + "&corruptTransfer=20", STRICT, SMALL_BUDGET);
    Map<String, byte[]> blocks = nodes.write(0, 0, 4 * MIB);
    Downloads files = new Downloads();
    try (TaskClient task = nodes.newTask()) {
      Received.from(task, blocks.keySet(), files).assertAre(blocks);
    }

    assertThat(files.created).hasSize(2);
    assertThat(files.created.getFirst()).doesNotExist();
  }

  @Test
  @Tag("slow")
  void aBlockAbove2GiBGoesToAFile() throws IOException {
    nodes.start(SIM, SIM, STRICT);
    long length = (1L << 31) + 12_345;
    try (RandomAccessFile sparse = new RandomAccessFile(nodes.file(0, 0).toFile(), "rw")) {
      sparse.seek(7 + length - Long.BYTES);
      sparse.writeLong(0x0123456789abcdefL);
    }
    nodes.declare("shuffle_0_0_1", nodes.file(0, 0), 7, length);
    try (TaskClient task = nodes.newTask()) {
      Received received = Received.from(task, Set.of("shuffle_0_0_1"), new Downloads()).await();

      ManagedBuffer block = received.blocks.get("shuffle_0_0_1");
      assertThat(block.size()).isEqualTo(length);
      try (InputStream in = block.createInputStream()) {
        in.skipNBytes(length - Long.BYTES);
        assertThat(ByteBuffer.wrap(in.readAllBytes()).getLong()).isEqualTo(0x0123456789abcdefL);
      }
      assertThat(Received.from(task, Set.of("shuffle_0_0_1"), null).await().failures.values())
          .singleElement()
          .asString()
          .contains("cannot be fetched into memory");
    }
  }

  @Test
  void smallBlocksShareOneRead() throws IOException {
    // The first transfer is the probe.
    nodes.start(SIM, SIM + "&failTransfer=3", STRICT);

    nodes.assertFetches(nodes.write(0, 0, times(200, 4 * KIB)));

    assertThat(reader("retries")).isZero();
  }

  @Test
  void theOwnerMakesTheNextAnswerWhileTheFirstIsRead() throws IOException {
    nodes.start(SIM, SIM + "&delayMicros=100000", STRICT);
    Map<String, byte[]> blocks = nodes.write(0, 0, MAX_ANSWER_BYTES, 10);

    try (TaskClient task = nodes.newTask()) {
      Received received = Received.from(task, blocks.keySet(), null);
      Eventually.passes(() -> assertThat(owner("servedCopiedBytes")).isEqualTo(bytesOf(blocks)));
      assertThat(received.blocks).isEmpty();
      received.assertAre(blocks);
    }
  }

  private void assertTasksAllFetch(int count, Map<String, byte[]> blocks) {
    List<TaskClient> tasks = Stream.generate(nodes::newTask).limit(count).toList();
    tasks.stream()
        .map(task -> Received.from(task, blocks.keySet(), null))
        .toList()
        .forEach(received -> received.assertAre(blocks));
    tasks.forEach(TaskClient::close);
  }

  private final class Downloads implements DownloadFileManager {
    final List<Path> created = new CopyOnWriteArrayList<>();
    final List<DownloadFile> toClean = new CopyOnWriteArrayList<>();

    @Override
    public DownloadFile createTempFile(TransportConf conf) {
      created.add(folder.resolve("download" + created.size()));
      return new SimpleDownloadFile(created.getLast().toFile(), conf);
    }

    @Override
    public boolean registerTempFileToClean(DownloadFile file) {
      return toClean.add(file);
    }
  }
}
