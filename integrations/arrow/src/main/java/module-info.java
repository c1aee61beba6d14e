import org.jspecify.annotations.NullMarked;

/** An Apache Arrow allocator over Pindown's registered pool. */
@NullMarked
module io.pindown.arrow {
  requires transitive io.pindown;
  requires transitive org.apache.arrow.memory.core;
  requires static org.checkerframework.checker.qual;
  requires static org.immutables.value.annotations;
  requires static org.jspecify;

  exports io.pindown.arrow;
}
