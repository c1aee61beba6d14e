package io.pindown.cli.internal.command;

import io.pindown.cli.internal.output.Terminal;

/** A command's result. */
public interface Report {
  /** Prints it for people. */
  void print(Terminal terminal);

  /** Returns a record whose components are the JSON fields, and so are API. */
  default Object json() {
    return this;
  }

  /** Returns false if a check failed. */
  boolean succeeded();
}
