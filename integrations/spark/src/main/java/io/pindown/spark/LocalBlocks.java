package io.pindown.spark;

import java.io.IOException;
import org.apache.spark.network.buffer.ManagedBuffer;

/** The shuffle blocks that this executor has written. */
interface LocalBlocks {
  /** Returns where the block lies. */
  ManagedBuffer find(ShuffleBlock block) throws IOException;

  /** Throws {@link CorruptBlockException} if the block is known to differ from what was written. */
  default void verify(ShuffleBlock block) throws IOException {}
}
