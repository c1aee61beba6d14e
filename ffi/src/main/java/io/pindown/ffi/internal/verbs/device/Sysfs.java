package io.pindown.ffi.internal.verbs.device;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads sysfs, where any file may be absent or refuse to be read. */
public final class Sysfs {
  private Sysfs() {}

  /** Returns the RDMA devices that the kernel has, from where libibverbs looks for them. */
  public static List<String> kernelDevices() {
    return names(
        Path.of(System.getenv().getOrDefault("SYSFS_PATH", "/sys"), "class", "infiniband"));
  }

  /** Returns the sorted names in a folder, or none if it cannot be read. */
  public static List<String> names(Path folder) {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.map(entry -> String.valueOf(entry.getFileName())).sorted().toList();
    } catch (IOException _) {
      return List.of();
    }
  }

  static Optional<String> text(Path file) {
    try {
      return Optional.of(Files.readString(file).strip());
    } catch (IOException _) {
      return Optional.empty();
    }
  }

  static Optional<Integer> number(Path file) {
    try {
      return text(file).map(Integer::decode);
    } catch (NumberFormatException _) {
      return Optional.empty();
    }
  }

  static Optional<String> linkName(Path link) {
    try {
      return Optional.of(String.valueOf(Files.readSymbolicLink(link).getFileName()));
    } catch (IOException _) {
      return Optional.empty();
    }
  }
}
