package io.pindown.cli.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Stopwatch;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The two output streams. Results go to one, progress and errors to the other. All text passes
 * through here, so that a control character in a name or a file cannot steer the terminal.
 */
public final class Terminal {
  private static final Duration QUIET = Duration.ofSeconds(3);
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\p{Cf}&&[^\\n]]");
  private static final String ERASE_LINE = "\r\033[K";

  public enum Style {
    PLAIN,
    HEADING,
    GOOD,
    WARNING,
    BAD
  }

  private static final Map<Style, Integer> CODES =
      Map.of(Style.HEADING, 1, Style.GOOD, 32, Style.WARNING, 33, Style.BAD, 31);

  private final PrintWriter out;
  private final PrintWriter err;
  private final boolean colour;
  private final boolean liveProgress;
  private final Stopwatch sinceProgress = Stopwatch.createUnstarted();
  private boolean progressShowing;
  private boolean printed;

  public Terminal(PrintWriter out, PrintWriter err, boolean colour, boolean liveProgress) {
    this.out = out;
    this.err = err;
    this.colour = colour;
    this.liveProgress = liveProgress;
  }

  public static Terminal system() {
    boolean capable = !"dumb".equals(System.getenv("TERM"));
    boolean wanted = System.getenv().getOrDefault("NO_COLOR", "").isEmpty();
    return new Terminal(
        new PrintWriter(new FileOutputStream(FileDescriptor.out), false, UTF_8),
        new PrintWriter(new FileOutputStream(FileDescriptor.err), true, UTF_8),
        capable && wanted && Boolean.getBoolean("pindown.cli.stdoutIsTerminal"),
        capable && Boolean.getBoolean("pindown.cli.stderrIsTerminal"));
  }

  public PrintWriter out() {
    return out;
  }

  public PrintWriter err() {
    return err;
  }

  public boolean hasColour() {
    return colour;
  }

  /** Sets what follows apart from what has been printed. */
  public Terminal section() {
    if (printed) {
      write("");
    }
    return this;
  }

  public void print(String text) {
    write(printable(text));
  }

  @SuppressWarnings("AnnotateFormatMethod") // the annotation is not a dependency
  public void print(Style style, String format, Object... values) {
    write(styled(style, printable(format.formatted(values))));
  }

  public void print(Table table) {
    table.lines(this).forEach(this::write);
  }

  public void json(Object value) {
    endProgress();
    Json.GSON.toJson(value, out);
    out.println();
  }

  public void error(String message) {
    endProgress();
    err.println("pindown: " + printable(message));
  }

  /** Says what is going on: in place on a terminal, and in a log only once in a while. */
  public void progress(String what) {
    String text = printable(what).replace('\n', ' ');
    if (liveProgress) {
      // A line that wraps could not be erased.
      err.append(ERASE_LINE).append(text, 0, Math.min(text.length(), 78)).flush();
      progressShowing = true;
    } else if (!sinceProgress.isRunning()) {
      sinceProgress.start();
    } else if (sinceProgress.elapsed().compareTo(QUIET) >= 0) {
      err.println(text);
      sinceProgress.reset().start();
    }
  }

  /** Flushes both streams, and returns whether all of the result was written. */
  public boolean finish() {
    endProgress();
    err.flush();
    return !out.checkError();
  }

  /** Replaces each character that a terminal would obey by its escape. */
  static String printable(String text) {
    return CONTROL
        .matcher(text)
        .replaceAll(match -> "\\\\u%04x".formatted(match.group().codePointAt(0)));
  }

  String styled(Style style, String text) {
    return colour && style != Style.PLAIN
        ? "\033[" + CODES.get(style) + "m" + text + "\033[0m"
        : text;
  }

  private void write(String line) {
    endProgress();
    out.println(line.stripTrailing());
    printed = true;
  }

  private void endProgress() {
    if (progressShowing) {
      err.append(ERASE_LINE).flush();
      progressShowing = false;
    }
  }
}
