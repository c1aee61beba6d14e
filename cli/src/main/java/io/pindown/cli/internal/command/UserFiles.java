package io.pindown.cli.internal.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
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
      throw Failures.mistake(e.getMessage() + ". For a name outside ASCII, set LC_ALL=C.UTF-8.");
    }
  }

  /** Refuses, before any long work, a file that plainly cannot be written. */
  public static void checkWritable(Path file) {
    if (file.toString().equals("-")) {
      throw Failures.mistake(
          "Cannot write '-': this goes to a file, not to standard output. Name a file.");
    }
    Path folder = file.toAbsolutePath().getParent();
    if (folder == null || Files.isDirectory(file)) {
      throw Failures.mistake("Cannot write " + file + ": it is a folder. Name a file.");
    }
    if (!Files.isDirectory(folder)) {
      throw Failures.mistake("Cannot write " + file + ": there is no folder " + folder + ".");
    }
    if (!Files.isWritable(Files.exists(file) ? file : folder)) {
      throw Failures.mistake("Cannot write " + file + ": permission denied.");
    }
  }

  public static void write(Path file, String text) {
    try {
      Files.write(file, text.getBytes(UTF_8));
    } catch (IOException e) {
      throw new PindownException(
          Reason.UNAVAILABLE, "Cannot write " + file + ": " + why(e) + ".", e);
    }
  }

  public static String why(IOException e) {
    return switch (e) {
      case NoSuchFileException _ -> "there is no such file";
      case AccessDeniedException _ -> "permission denied";
      case FileSystemException other when other.getReason() != null -> other.getReason();
      default -> Failures.message(e);
    };
  }
}
