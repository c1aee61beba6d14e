package io.pindown.cli.internal.extents;

import io.pindown.Extent;
import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.command.UserFiles;
import io.pindown.spi.Sizes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Reads the value of {@code --extents}: a list, a CSV file's name, or a dash for standard input.
 */
public final class ExtentList {
  private static final int MAX_FILE = 64 << 20;

  /** A separator before the next address. A comma inside a length, as in 12,288, is none. */
  private static final Pattern SEPARATOR =
      Pattern.compile("[,;](?=[^,;+]*\\+)|(?<=[^\\s,;+])\\s+(?=0[xX]\\w+\\s*\\+)|[,;]\\s*$");

  private ExtentList() {}

  public static List<Extent> read(String value) {
    if (value.isBlank()) {
      throw Failures.mistake("--extents is empty. Give ADDRESS+LENGTH,... or a CSV file.");
    }
    boolean list = value.matches("(?s)\\s*\\d.*\\+.*") && !exists(value);
    return list
        ? parse(value)
        : ExtentCsv.parse(value.equals("-") ? "standard input" : value, load(value));
  }

  /** Returns whether the value stands for this file, under whatever name. */
  public static boolean isReadFrom(String value, Path file) {
    try {
      return Files.isRegularFile(file)
          && Files.isSameFile(UserFiles.path(value.equals("-") ? "/dev/stdin" : value), file);
    } catch (IOException | InvalidPathException e) {
      return false;
    }
  }

  private static List<Extent> parse(String list) {
    List<Extent> extents = new ArrayList<>();
    for (String item : SEPARATOR.splitAsStream(list.strip()).toList()) {
      String where = "Extent %d, '%s'".formatted(extents.size() + 1, item.strip());
      String[] parts = item.split("\\+", -1);
      if (parts.length != 2) {
        throw Failures.mistake(where + ", is not ADDRESS+LENGTH, such as 0x103dcb2000+12K.");
      }
      try {
        extents.add(new Extent(Sizes.parse(parts[0]), Sizes.parse(parts[1])));
      } catch (PindownException e) {
        throw Failures.mistake(where + ": " + e.getMessage());
      }
    }
    return extents;
  }

  private static boolean exists(String name) {
    try {
      return Files.exists(UserFiles.path(name));
    } catch (InvalidPathException e) {
      return false;
    }
  }

  private static byte[] load(String name) {
    String problem;
    try (InputStream in =
        name.equals("-") ? System.in : Files.newInputStream(UserFiles.path(name))) {
      byte[] bytes = in.readNBytes(MAX_FILE + 1);
      if (bytes.length <= MAX_FILE) {
        return bytes;
      }
      problem = "it is larger than " + Sizes.format(MAX_FILE);
    } catch (IOException e) {
      problem = UserFiles.why(e);
    }
    throw Failures.mistake(
        "Cannot read extents from '%s': %s. Give a CSV file, or a list like 0x103dcb2000+12K,0x103dd5d000+20K."
            .formatted(name, problem));
  }
}
