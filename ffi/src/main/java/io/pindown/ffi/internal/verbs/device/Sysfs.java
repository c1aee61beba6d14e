package io.pindown.ffi.internal.verbs.device;

import java.io.File;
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
    return names(System.getenv().getOrDefault("SYSFS_PATH", "/sys") + "/class/infiniband");
  }

  /** Returns the sorted names in a folder, or none if it cannot be read. */
  public static List<String> names(String folder) {
    return Stream.ofNullable(new File(folder).list()).flatMap(Stream::of).sorted().toList();
  }

  static Optional<String> text(Path file) {
    try {
      return Optional.of(Files.readString(file).strip());
    } catch (IOException _) {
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
