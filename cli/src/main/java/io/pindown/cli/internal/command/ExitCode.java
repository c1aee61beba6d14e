package io.pindown.cli.internal.command;

/** The exit codes, which scripts rely on. */
public final class ExitCode {
  public static final int SUCCESS = 0;
  public static final int CHECK_FAILED = 1;
  public static final int MISTAKE = 2;
  public static final int CANNOT = 3;
  public static final int BUG = 4;

  private ExitCode() {}
}
