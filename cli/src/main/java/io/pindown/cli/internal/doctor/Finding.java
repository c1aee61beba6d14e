package io.pindown.cli.internal.doctor;

import java.util.List;

/**
 * The result of one check of {@code doctor}.
 *
 * @param check a fixed name for scripts
 */
record Finding(String check, Status status, String summary, List<Remedy> remedies) {
  enum Status {
    OK,
    /** Registration works, but may be slow, may hit a limit, or is only simulated. */
    WARNING,
    /** Registration or transfers will fail. */
    PROBLEM;

    static Status problemIf(boolean fails) {
      return fails ? PROBLEM : WARNING;
    }
  }

  record Remedy(String where, String how) {}

  /** Adds a remedy. */
  Finding in(String where, String how) {
    remedies.add(new Remedy(where, how));
    return this;
  }

  Finding shell(String how) {
    return in("shell", how);
  }

  Finding systemd(String how) {
    return in("systemd", how);
  }

  Finding docker(String how) {
    return in("Docker", how);
  }

  Finding kubernetes(String how) {
    return in("Kubernetes", how);
  }

  Finding anywhere(String how) {
    return in("anywhere", how);
  }
}
