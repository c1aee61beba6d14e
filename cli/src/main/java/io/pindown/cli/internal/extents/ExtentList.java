package io.pindown.cli.internal.extents;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Extent;
import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.command.UserFiles;
import io.pindown.cli.internal.output.Words;
import io.pindown.spi.Sizes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Reads the value of {@code --extents}: a list, a file's name, or a dash for standard input. */
public final class ExtentList {
  private static final int MAX_FILE = 64 << 20;

  /** A separator before the next address. A comma inside a length, as in 12,288, is none. */
  private static final Pattern SEPARATOR =
      Pattern.compile("[,;](?=[^,;+]*\\+)|(?<=[^\\s,;+])\\s+(?=0[xX]\\w+\\s*\\+)|[,;]\\s*$");

  private static final Pattern START = Pattern.compile("\\s*(0[xX]\\w+|\\d+)\\h*\\+");

  private ExtentList() {}

  /** Reads the extents. An address without a length stands for one page of {@code pageSize}. */
  public static Extents read(String value, long pageSize) {
    if (value.isBlank()) {
      throw Failures.mistake("--extents is empty. Give ADDRESS+LENGTH,... or a file.");
    }
    if (value.matches("(?s)\\s*\\d.*\\+.*") && !exists(value)) {
      return Extents.of(parse(value));
    }
    if (value.strip().lines().count() > 1 && !exists(value)) {
      return ExtentFile.parse("--extents", value.getBytes(UTF_8), pageSize);
    }
    return ExtentFile.parse(value.equals("-") ? "standard input" : value, load(value), pageSize);
  }

  /** Returns whether a file starts with ADDRESS+LENGTH. A number such as 1E+06 does not count. */
  static boolean startsAsList(String text) {
    return START.matcher(text).lookingAt();
  }

  /** Returns whether the value stands for this file, under whatever name. */
  public static boolean isReadFrom(String value, Path file) {
    try {
      return Files.isRegularFile(file)
          && Files.isSameFile(UserFiles.path(value.equals("-") ? "/dev/stdin" : value), file);
    } catch (IOException | PindownException e) {
      return false;
    }
  }

  static List<Extent> parse(String list) {
    List<Extent> extents = new ArrayList<>();
    for (String item : SEPARATOR.splitAsStream(list.strip()).toList()) {
      String where =
          "Extent %d, '%s'".formatted(extents.size() + 1, Words.abbreviate(item.strip()));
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
    } catch (PindownException e) {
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
        "Cannot read extents from '%s': %s. Give a file, or a list like 0x103dcb2000+12K,0x103dd5d000+20K."
            .formatted(name, problem));
  }
}
