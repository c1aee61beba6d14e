package io.pindown.messaging;

import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Takes the messages and requests of a session. Handlers run one at a time on the messenger's
 * thread, in the order in which each peer sent, so they need no locks and must not block. Wrap one
 * that does in {@link #blocking}.
 */
@FunctionalInterface
@SuppressWarnings("exports") // users do not need JSpecify to compile
public interface Handler {
  /**
   * Handles one message. Whatever it throws reaches the caller as {@code HANDLER_FAILED}, with its
   * class and message.
   *
   * @return the reply, or null for an empty one. A large reply in native memory is read in place,
   *     so it must not change afterwards; lend memory that does with {@link Session#lease}.
   */
  @Nullable MemorySegment handle(Message message) throws Exception;

  /** Returns a handler that runs on a virtual thread for each message, up to 32 for a session. */
  static Handler blocking(Handler handler) {
    return new BlockingHandler(Objects.requireNonNull(handler, "handler"));
  }
}
