package io.pindown.cli.internal.memory;

import io.pindown.ffi.internal.os.Proc;

/** The kernel's settings for transparent huge pages. */
public final class TransparentHugePages {
  private static final String FOLDER = "/sys/kernel/mm/transparent_hugepage/";

  /** The shell command that turns them on for programs that ask. */
  public static final String ENABLE = "echo madvise > " + FOLDER + "enabled";

  private TransparentHugePages() {}

  /** Returns always, madvise or never; or absent where the kernel has no such setting. */
  public static String mode() {
    String modes = Proc.text(FOLDER + "enabled");
    return modes.isEmpty() ? "absent" : modes.replaceAll(".*\\[|].*", "");
  }

  /** Returns whether a program that asks for them gets them in this mode. */
  public static boolean areOn(String mode) {
    return mode.equals("always") || mode.equals("madvise");
  }

  static long size() {
    return Proc.number(FOLDER + "hpage_pmd_size").orElse(2 << 20);
  }
}
