package io.pindown.cli.internal.extents;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Extent;
import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.command.UserFiles;
import io.pindown.cli.internal.output.Words;
import io.pindown.spi.Sizes;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.regex.Pattern;

/** Reads the value of {@code --extents}: a list, a file's name, or a dash for standard input. */
public final class ExtentList {
  private static final int MAX_FILE = 64 << 20;

  /** A separator before the next address. A comma inside a length, as in 12,288, is none. */
  private static final Pattern SEPARATOR =
      Pattern.compile("[,;](?=[^,;+]*\\+)|(?<=[^\\s,;+])\\s+(?=0[xX]\\w+\\s*\\+)|[,;]\\s*$");

  private ExtentList() {}

  /** Reads the extents. An address without a length stands for one page of {@code pageSize}. */
  public static Extents read(String value, long pageSize) {
    if (value.isBlank()) {
      throw Failures.mistake("--extents is empty. Give ADDRESS+LENGTH,... or a file.");
    }
    boolean noFile = !new File(value).exists();
    if (noFile && value.matches("(?s)\\s*\\d.*\\+.*")) {
      return parse(value);
    }
    if (noFile && value.strip().lines().count() > 1) {
      return ExtentFile.parse("--extents", value.getBytes(UTF_8), pageSize);
    }
    return ExtentFile.parse(value.equals("-") ? "standard input" : value, load(value), pageSize);
  }

  /** Returns whether the value stands for this file, under whatever name. */
  public static boolean isReadFrom(String value, Path file) {
    try {
      return Files.isRegularFile(file)
          && Files.isSameFile(UserFiles.path(value.equals("-") ? "/dev/stdin" : value), file);
    } catch (IOException | PindownException _) {
      return false;
    }
  }

  static Extents parse(String list) {
    List<Extent> extents = new ArrayList<>();
    for (String item : SEPARATOR.splitAsStream(list.strip()).toList()) {
      String[] parts = item.split("\\+", -1);
      try {
        if (parts.length != 2) {
          throw Failures.mistake("It is not ADDRESS+LENGTH, such as 0x103dcb2000+12K.");
        }
        extents.add(new Extent(Sizes.parse(parts[0]), Sizes.parse(parts[1])));
      } catch (PindownException e) {
        String typed = Words.abbreviate(item.strip());
        throw Failures.mistake(
            "Extent %d, '%s': %s", extents.size() + 1, typed, Failures.message(e));
      }
    }
    return new Extents(extents, OptionalLong.empty(), List.of());
  }

  private static byte[] load(String name) {
    try (var in =
        name.equals("-") ? System.in : new FileInputStream(UserFiles.path(name).toFile())) {
      byte[] bytes = in.readNBytes(MAX_FILE + 1);
      if (bytes.length > MAX_FILE) {
        throw new IOException(name + " is larger than " + Sizes.format(MAX_FILE));
      }
      return bytes;
    } catch (IOException e) {
      String remedy = "Give a file, or a list like 0x103dcb2000+12K,0x103dd5d000+20K.";
      throw Failures.mistake("Cannot read the extents: %s. %s", Failures.message(e), remedy);
    }
  }
}
