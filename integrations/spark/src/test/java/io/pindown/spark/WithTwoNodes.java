package io.pindown.spark;

import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test an owner and a reader to start. */
abstract class WithTwoNodes {
  @TempDir Path folder;
  TwoNodes nodes;

  @BeforeEach
  void createNodes() {
    nodes = new TwoNodes(folder);
  }

  @AfterEach
  void closeNodes() {
    nodes.close();
  }

  long owner(String metric) {
    return TwoNodes.metric(nodes.owner, metric);
  }

  long reader(String metric) {
    return TwoNodes.metric(nodes.reader, metric);
  }

  static long bytesOf(Map<String, byte[]> blocks) {
    return blocks.values().stream().mapToLong(block -> block.length).sum();
  }
}
