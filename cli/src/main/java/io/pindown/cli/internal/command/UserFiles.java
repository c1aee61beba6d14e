package io.pindown.cli.internal.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.PindownException.Reason;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/** The files that a user names. */
public final class UserFiles {
  private UserFiles() {}

  /** Reads a path, also with the tilde that a shell leaves alone after {@code --option=}. */
  public static Path path(String text) {
    try {
      return Path.of(
          text.startsWith("~/") ? System.getProperty("user.home") + text.substring(1) : text);
    } catch (InvalidPathException e) {
      throw Failures.mistake(
          "%s. For a name outside ASCII, set LC_ALL=C.UTF-8.", Failures.message(e));
    }
  }

  /** Refuses, before any long work, a file that plainly cannot be written. */
  public static void checkWritable(Path file) {
    if (file.toString().equals("-") || Files.isDirectory(file)) {
      throw Failures.mistake(
          "Cannot write '%s': this goes to a file, not to standard output or a folder.", file);
    }
    Path folder = file.toAbsolutePath().resolveSibling("");
    if (!Files.isDirectory(folder)) {
      throw Failures.mistake("Cannot write %s: there is no folder %s.", file, folder);
    }
    if (!Files.isWritable(Files.exists(file) ? file : folder)) {
      throw Failures.mistake("Cannot write %s: permission denied.", file);
    }
  }

  public static void write(Path file, String text) {
    // Unlike those of Files, this stream's exceptions give the system's reason.
    try (var out = new FileOutputStream(file.toFile())) {
      out.write(text.getBytes(UTF_8));
    } catch (IOException e) {
      throw Failures.of(Reason.UNAVAILABLE, "Cannot write %s: %s.", file, Failures.message(e));
    }
  }
}
