package io.pindown.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.DownloadFileManager;

/** Keeps what a fetch delivers, as Spark's reader does. */
final class Received implements BlockFetchingListener {
  final Map<String, ManagedBuffer> blocks = new ConcurrentHashMap<>();
  final Map<String, Throwable> failures = new ConcurrentHashMap<>();
  private final Queue<String> callbacks = new ConcurrentLinkedQueue<>();
  private final Collection<String> asked;

  private Received(Collection<String> asked) {
    this.asked = asked;
  }

  /** Starts to fetch from the owner. */
  static Received from(TaskClient task, Collection<String> names, DownloadFileManager files) {
    Received received = new Received(names);
    task.fetchBlocks("127.0.0.1", 0, TwoNodes.OWNER, names.toArray(String[]::new), received, files);
    return received;
  }

  @Override
  public void onBlockFetchSuccess(String name, ManagedBuffer block) {
    blocks.put(name, block.retain());
    callbacks.add(name);
  }

  @Override
  public void onBlockFetchFailure(String name, Throwable cause) {
    failures.put(name, cause);
    callbacks.add(name);
  }

  /** Waits until every block has had its one callback. */
  Received await() {
    Eventually.passes(() -> assertThat(callbacks.size()).isGreaterThanOrEqualTo(asked.size()));
    assertThat(callbacks.stream().sorted().toList()).isEqualTo(asked.stream().sorted().toList());
    return this;
  }

  /** Reads, compares and releases every block. */
  void assertAre(Map<String, byte[]> expected) {
    assertThat(await().failures).isEmpty();
    expected.forEach((name, bytes) -> {
      ManagedBuffer block = blocks.get(name);
      assertThat(block.size()).as(name).isEqualTo(bytes.length);
      try (InputStream in = block.createInputStream()) {
        assertThat(Arrays.mismatch(in.readAllBytes(), bytes)).as(name).isEqualTo(-1);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      block.release();
    });
  }
}
