package io.pindown.cli.internal.doctor;

import io.pindown.ffi.internal.os.Memlock;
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
    PROBLEM
  }

  record Remedy(String where, String how) {
    Remedy(Memlock.Remedy remedy) {
      this(remedy.where(), remedy.how());
    }

    static Remedy shell(String how) {
      return new Remedy("shell", how);
    }

    static Remedy systemd(String how) {
      return new Remedy("systemd", how);
    }

    static Remedy docker(String how) {
      return new Remedy("Docker", how);
    }

    static Remedy kubernetes(String how) {
      return new Remedy("Kubernetes", how);
    }

    static Remedy anywhere(String how) {
      return new Remedy("anywhere", how);
    }
  }

  static Finding ok(String check, String summary) {
    return new Finding(check, Status.OK, summary, List.of());
  }

  static Finding warning(String check, String summary, Remedy... remedies) {
    return new Finding(check, Status.WARNING, summary, List.of(remedies));
  }

  static Finding problem(String check, String summary, Remedy... remedies) {
    return new Finding(check, Status.PROBLEM, summary, List.of(remedies));
  }
}
