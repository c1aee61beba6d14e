package io.pindown.cli.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonPrimitive;
import com.google.gson.JsonSerializer;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.regex.Pattern;

/**
 * The two output streams. Results go to one, progress and errors to the other. All text passes
 * through here, so that a control character in a name or a file cannot steer the terminal.
 */
public final class Terminal {
  public static final int WIDTH = 100;

  private static final Duration QUIET = Duration.ofSeconds(3);
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\p{Cf}&&[^\\n]]");
  private static final String ERASE_LINE = "\r\033[K";

  public enum Style {
    PLAIN(0),
    HEADING(1),
    GOOD(32),
    WARNING(33),
    BAD(31);

    private final int code;

    Style(int code) {
      this.code = code;
    }
  }

  private final PrintWriter out;
  private final PrintWriter err;
  private final boolean colour;
  private final boolean liveProgress;
  private long lastProgress;
  private boolean working;
  private boolean progressShowing;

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
        writer(FileDescriptor.out),
        writer(FileDescriptor.err),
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

  public void line(String text) {
    line(Style.PLAIN, text);
  }

  public void line(Style style, String text) {
    styledLine(styled(style, text));
  }

  /** Prints a line whose parts have each been through {@link #styled}. */
  public void styledLine(String parts) {
    endProgress();
    out.println(parts.stripTrailing());
  }

  public String styled(Style style, String text) {
    return colour && style != Style.PLAIN
        ? "\033[" + style.code + "m" + printable(text) + "\033[0m"
        : printable(text);
  }

  public void json(Object value) {
    endProgress();
    new GsonBuilder()
        .setPrettyPrinting()
        .serializeNulls()
        .registerTypeHierarchyAdapter(
            Enum.class,
            (JsonSerializer<Enum<?>>) (constant, _, _) -> new JsonPrimitive(Words.of(constant)))
        .disableHtmlEscaping()
        .create()
        .toJson(value, out);
    out.println();
  }

  public void error(String message) {
    endProgress();
    err.println("pindown: " + printable(message));
    err.flush();
  }

  /** Says what is going on: in place on a terminal, and in a log only once in a while. */
  public void progress(String what) {
    String text = printable(what).replace('\n', ' ');
    if (liveProgress) {
      // A line that wraps could not be erased.
      err.print(ERASE_LINE + text.substring(0, Math.min(text.length(), 78)));
      progressShowing = true;
    } else if (!working) {
      working = true;
      lastProgress = System.nanoTime();
    } else if (System.nanoTime() - lastProgress >= QUIET.toNanos()) {
      err.println(text);
      lastProgress = System.nanoTime();
    }
    err.flush();
  }

  /** Flushes both streams, and returns whether all of the result was written. */
  public boolean finish() {
    endProgress();
    err.flush();
    return !out.checkError();
  }

  /** Replaces each character that a terminal would obey, or XML refuse, by its escape. */
  public static String printable(String text) {
    return CONTROL
        .matcher(text)
        .replaceAll(match -> "\\\\u%04x".formatted(match.group().codePointAt(0)));
  }

  private void endProgress() {
    if (progressShowing) {
      err.print(ERASE_LINE);
      err.flush();
      progressShowing = false;
    }
  }

  private static PrintWriter writer(FileDescriptor stream) {
    return new PrintWriter(new FileOutputStream(stream), false, UTF_8);
  }
}
