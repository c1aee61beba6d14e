package io.pindown.messaging;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Marks a handler to be run on virtual threads. */
record BlockingHandler(Handler handler) implements Handler {
  @Override
  public @Nullable MemorySegment handle(Message message) throws Exception {
    return handler.handle(message);
  }
}
