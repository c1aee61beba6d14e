package io.pindown.ffi.internal.os;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;

/**
 * Reads the kernel's text files under /proc and /sys. Nothing here calls a native function or
 * throws: a file that is missing, as all are off Linux, reads as empty.
 */
public final class Proc {
  private Proc() {}

  /** Returns a file's lines. */
  public static List<String> lines(String path) {
    List<String> lines = new ArrayList<>();
    scan(path, lines::add);
    return lines;
  }

  /** Returns a short file's text. */
  public static String text(String path) {
    return String.join("\n", lines(path));
  }

  /** Counts a file's lines without keeping them, as a process that is out of mappings must. */
  public static long lineCount(String path) {
    return scan(path, _ -> true);
  }

  /**
   * Hands over lines until the reader returns false, and returns how many. The kernel writes these
   * files as they are read, so stopping early saves its work too.
   */
  static long scan(String path, Predicate<String> reader) {
    long count = 0;
    byte[] buffer = new byte[4096];
    ByteArrayOutputStream line = new ByteArrayOutputStream(128);
    // A channel would fail on an interrupted thread, and a Reader would end a line at the carriage
    // return that a mapped file's name may hold.
    try (InputStream in = new FileInputStream(path)) {
      for (int read = in.read(buffer); read > 0; read = in.read(buffer)) {
        int start = 0;
        for (int i = 0; i < read; i++) {
          if (buffer[i] == '\n') {
            line.write(buffer, start, i - start);
            count++;
            if (!reader.test(line.toString(UTF_8))) {
              return count;
            }
            line.reset();
            start = i + 1;
          }
        }
        line.write(buffer, start, read - start);
      }
      return count;
    } catch (IOException e) {
      return count;
    }
  }

  /** Returns the number that a file holds. */
  public static OptionalLong number(String path) {
    return amount(text(path));
  }

  /** Returns a numeric setting such as {@code vm.max_map_count}. */
  public static OptionalLong sysctl(String name) {
    return number("/proc/sys/" + name.replace('.', '/'));
  }

  /** Returns a figure of the process such as {@code VmPin}; sizes are in bytes. */
  public static OptionalLong status(String name) {
    return amount(lines("/proc/self/status"), name);
  }

  /** Returns a figure of the system such as {@code MemAvailable}; sizes are in bytes. */
  public static OptionalLong meminfo(String name) {
    return amount(lines("/proc/meminfo"), name);
  }

  /** Returns the text after {@code name:} on the first line that has it. */
  public static Optional<String> field(List<String> lines, String name) {
    return lines.stream()
        .filter(line -> line.startsWith(name + ":"))
        .map(line -> line.substring(name.length() + 1).strip())
        .findFirst();
  }

  /** Returns the number after {@code name:}; a size is in bytes. */
  public static OptionalLong amount(List<String> lines, String name) {
    return amount(field(lines, name).orElse(""));
  }

  static OptionalLong amount(String text) {
    boolean kilobytes = text.endsWith("kB");
    try {
      long value = Long.parseLong(text.substring(0, text.length() - (kilobytes ? 2 : 0)).strip());
      return OptionalLong.of(kilobytes ? value * 1024 : value);
    } catch (NumberFormatException e) {
      return OptionalLong.empty();
    }
  }
}
