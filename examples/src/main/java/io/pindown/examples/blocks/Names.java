package io.pindown.examples.blocks;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/** Converts between paths and the names in a catalog, which cannot lead out of their folder. */
final class Names {
  private Names() {}

  /** Returns the name under which a file is offered. */
  static String of(Path folder, Path file) throws IOException {
    String name =
        folder.relativize(file).toString().replace(folder.getFileSystem().getSeparator(), "/");
    if (!resolve(folder, name).equals(file)) {
      throw notText(name);
    }
    return name;
  }

  /** Returns where a name that a peer sent belongs, or refuses it. It touches no file. */
  static Path resolve(Path folder, String name) throws IOException {
    Path path = folder;
    for (String part : name.split("/", -1)) {
      Path parent = path;
      try {
        path = parent.resolve(part);
      } catch (InvalidPathException _) {
        throw notText(name);
      }
      // The last condition catches this platform's own separators and roots, such as C:\ on
      // Windows.
      if (part.isEmpty()
          || part.equals(".")
          || part.equals("..")
          || !parent.equals(path.getParent())) {
        throw new IOException("The name '" + name + "' is not a plain path below the folder.");
      }
    }
    return path;
  }

  /** Creates the folders that lead from one to a path that it holds, following no link. */
  static void createParents(Path folder, Path path) throws IOException {
    Path parent = path.getParent();
    if (parent != null && !parent.equals(folder)) {
      createParents(folder, parent);
      if (Files.isSymbolicLink(parent)) {
        throw new IOException(parent + " is a link, which may lead out of the folder. Remove it.");
      }
      if (!Files.isDirectory(parent, NOFOLLOW_LINKS)) {
        Files.createDirectory(parent);
      }
    }
  }

  private static IOException notText(String name) {
    return new IOException(
        "The name '"
            + name
            + "' is no file name in this locale. Rename the file, or set LC_ALL=C.UTF-8.");
  }
}
