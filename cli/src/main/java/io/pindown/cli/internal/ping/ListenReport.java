package io.pindown.cli.internal.ping;

import io.pindown.Disconnect;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Terminal;

/** How one client of {@code ping --listen} left. */
record ListenReport(
    String device, String address, String client, Disconnect.Cause ended, String message)
    implements Report {
  String summary() {
    return client + (succeeded() ? " is done." : " was lost. " + message);
  }

  /** Prints nothing, since the server has logged the summary. */
  @Override
  public void print(Terminal terminal) {}

  @Override
  public boolean succeeded() {
    return ended == Disconnect.Cause.PEER_CLOSED;
  }
}
