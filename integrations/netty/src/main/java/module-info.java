import org.jspecify.annotations.NullMarked;

/** A Netty transport on any device, and an allocator over Pindown's registered pool. */
@NullMarked
module io.pindown.netty {
  requires transitive io.netty.buffer;
  requires transitive io.netty.common;
  requires transitive io.netty.transport;
  requires transitive io.pindown;
  requires io.pindown.messaging;
  requires static org.jspecify;

  exports io.pindown.netty;
}
