package io.pindown.it.memory;

import io.pindown.testsupport.Command;
import java.util.List;

/** The throw-away machine of {@code bin/softroce}, which tests tagged "guest" may change. */
final class Guest {
  private Guest() {}

  /** Runs a shell script as root, and fails the test unless all of it succeeds. */
  static String sh(String script) {
    return Command.run(List.of("/bin/sh", "-ec", "PATH=/usr/sbin:/sbin:$PATH; " + script))
        .succeeded();
  }
}
