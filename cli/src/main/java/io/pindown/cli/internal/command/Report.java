package io.pindown.cli.internal.command;

import io.pindown.cli.internal.output.Terminal;

/** A command's result. */
public interface Report {
  /** Prints it for people. */
  void print(Terminal terminal);

  /** Returns the JSON, whose fields are API. A record's components are its fields. */
  default Object json() {
    return this;
  }

  /** Returns false if a check failed. */
  default boolean passed() {
    return true;
  }
}
