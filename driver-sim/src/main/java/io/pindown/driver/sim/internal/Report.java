package io.pindown.driver.sim.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.CompletionSink;
import java.util.OptionalInt;

/** An entry of a simulated completion queue. */
sealed interface Report {
  /** Returns the connection that it concerns. */
  SimConnection connection();

  /** Hands it to the core. */
  void deliver(CompletionSink sink);

  /** Work other than a receive has succeeded. */
  record Succeeded(SimConnection connection, long id) implements Report {
    @Override
    public void deliver(CompletionSink sink) {
      sink.succeeded(id);
    }
  }

  /** The end of a receive, good or bad. */
  sealed interface OfReceive extends Report {
    long id();
  }

  /** A receive has succeeded. */
  record Received(SimConnection connection, long id, long bytes, OptionalInt immediate)
      implements OfReceive {
    @Override
    public void deliver(CompletionSink sink) {
      sink.received(id, connection.number(), bytes, immediate.isPresent(), immediate.orElse(0));
    }
  }

  /** A receive has failed. */
  record ReceiveFailed(SimConnection connection, long id, PindownException cause)
      implements OfReceive {
    @Override
    public void deliver(CompletionSink sink) {
      sink.failed(id, connection.number(), cause.reason(), clause(cause));
    }
  }

  /** Work other than a receive has failed. */
  record Failed(SimConnection connection, long id, PindownException cause) implements Report {
    @Override
    public void deliver(CompletionSink sink) {
      sink.failed(id, connection.number(), cause.reason(), clause(cause));
    }
  }

  /** A connection has broken, with no work of its own to blame. */
  record Broken(SimConnection connection, Reason reason, String why) implements Report {
    @Override
    public void deliver(CompletionSink sink) {
      sink.broken(connection.number(), reason, why);
    }
  }

  /** Fits the sentences of a model's or a hook's exception into a sentence of the core's. */
  private static String clause(PindownException cause) {
    String text = String.valueOf(cause.getMessage()).replaceFirst("\\.$", "");
    boolean capitalized = text.length() > 1 && !Character.isUpperCase(text.charAt(1));
    return capitalized ? Character.toLowerCase(text.charAt(0)) + text.substring(1) : text;
  }
}
