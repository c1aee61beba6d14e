import org.jspecify.annotations.NullMarked;

/** A Netty allocator over Pindown's registered pool. */
@NullMarked
module io.pindown.netty {
  requires transitive io.netty.buffer;
  requires transitive io.netty.common;
  requires transitive io.pindown;
  requires static org.jspecify;

  exports io.pindown.netty;
}
