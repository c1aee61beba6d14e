import org.jspecify.annotations.NullMarked;

/**
 * What a service on RDMA would otherwise write for itself. Start at {@link
 * io.pindown.messaging.Messenger} or {@link io.pindown.messaging.RdmaChannels}.
 */
@NullMarked
module io.pindown.messaging {
  requires transitive io.pindown;
  requires static org.jspecify;

  exports io.pindown.messaging;
  exports io.pindown.messaging.internal to
      io.pindown.netty;
}
