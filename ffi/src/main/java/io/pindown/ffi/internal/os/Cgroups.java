package io.pindown.ffi.internal.os;

import io.pindown.spi.Sizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The limits that the process's control groups set, of version 1 or 2. A group is bound by the
 * limits of its ancestors too, but a container sees only those inside its own namespace. Nothing
 * here calls a native function or throws.
 */
public final class Cgroups {
  /** How to lift a limit of the rdma controller, as a clause. */
  public static final String RDMA_REMEDY =
      "raise the limit in that file, or in the container's settings (linux.resources.rdma)";

  /** The rdma controller's count of open devices. */
  public static final String HCA_HANDLE = "hca_handle";

  private Cgroups() {}

  /**
   * One limit of one group.
   *
   * @param resource {@link #HCA_HANDLE}, {@code hca_object} for regions, domains and queues, or
   *     {@code hugetlb}
   * @param max the limit: a count, or bytes for huge pages
   * @param used how much the group's processes use
   * @param file the file that sets the limit
   */
  public record Limit(String resource, long max, long used, String file) {
    /** Returns how much more the group may use. */
    public long headroom() {
      return Math.max(0, max - used);
    }
  }

  /** Returns the limits on an RDMA device, such as {@code mlx5_0}, with the tightest first. */
  public static List<Limit> rdma(String device) {
    return rdma(device, folders("rdma"));
  }

  static List<Limit> rdma(String device, List<String> folders) {
    List<Limit> limits = new ArrayList<>();
    for (String folder : folders) {
      String file = folder + "/rdma.max";
      for (String resource : List.of(HCA_HANDLE, "hca_object")) {
        long max = rdmaValue(file, device, resource, Long.MAX_VALUE);
        long used = rdmaValue(folder + "/rdma.current", device, resource, 0);
        limits.add(new Limit(resource, max, used, file));
      }
    }
    return tightestFirst(limits);
  }

  /** Returns the limits on huge pages of one size, in bytes, with the tightest first. */
  public static List<Limit> hugetlb(long pageSize) {
    return hugetlb(pageSize, folders("hugetlb"));
  }

  static List<Limit> hugetlb(long pageSize, List<String> folders) {
    String size = Sizes.format(pageSize).replaceAll("[ i]", "");
    List<Limit> limits = new ArrayList<>();
    for (String folder : folders) {
      String stem = folder + "/hugetlb." + size;
      limits.add(hugetlbLimit(stem + ".max", stem + ".current"));
      limits.add(hugetlbLimit(stem + ".limit_in_bytes", stem + ".usage_in_bytes"));
    }
    return tightestFirst(limits);
  }

  private static Limit hugetlbLimit(String maxFile, String usedFile) {
    long max = Proc.number(maxFile).orElse(Long.MAX_VALUE);
    return new Limit("hugetlb", max, Proc.number(usedFile).orElse(0), maxFile);
  }

  /** Leaves out "no limit", which is the word max, or a number just below 2^63. */
  private static List<Limit> tightestFirst(List<Limit> limits) {
    return limits.stream()
        .filter(limit -> limit.max < 1L << 62)
        .sorted(Comparator.comparingLong(Limit::headroom))
        .toList();
  }

  /** Reads a number from lines such as {@code mlx5_0 hca_handle=2 hca_object=max}. */
  private static long rdmaValue(String file, String device, String resource, long otherwise) {
    String form = "(?m)^" + Pattern.quote(device) + " .*" + resource + "=(\\d+)";
    Matcher value = Pattern.compile(form).matcher(Proc.text(file));
    return value.find() ? Long.parseLong(value.group(1)) : otherwise;
  }

  private static List<String> folders(String controller) {
    return folders(controller, Proc.lines("/proc/self/cgroup"), Proc.lines("/proc/self/mountinfo"));
  }

  /** Returns the folders of the process's group and of its ancestors, the innermost first. */
  static List<String> folders(String controller, List<String> groups, List<String> mounts) {
    // A controller is in a hierarchy of version 1 if one names it, and else in that of version 2.
    Optional<String> version1 = groupOf(controller, groups);
    String group = version1.or(() -> groupOf("", groups)).orElse("/");
    for (String mount : mounts.reversed()) {
      // id parent device root mountPoint options... - type source superOptions
      List<String> columns = List.of(mount.split(" "));
      String type = columns.get(columns.indexOf("-") + 1);
      boolean serves =
          version1.isPresent()
              ? type.equals("cgroup") && names(columns.getLast(), controller)
              : type.equals("cgroup2");
      String root = serves ? columns.get(3).replaceAll("/$", "") : "";
      if (serves && (group + "/").startsWith(root + "/")) {
        return upwards(columns.get(4), group.substring(root.length()).replaceAll("/$", ""));
      }
    }
    return List.of();
  }

  private static Optional<String> groupOf(String controller, List<String> groups) {
    return groups.stream()
        .map(line -> line.split(":", 3))
        .filter(parts -> parts.length == 3 && names(parts[1], controller))
        .map(parts -> parts[2])
        .findFirst();
  }

  private static boolean names(String commaList, String controller) {
    return List.of(commaList.split(",", -1)).contains(controller);
  }

  private static List<String> upwards(String mountPoint, String path) {
    List<String> folders = new ArrayList<>();
    for (int end = path.length(); end >= 0; end = path.lastIndexOf('/', end - 1)) {
      folders.add(mountPoint + path.substring(0, end));
    }
    return folders;
  }
}
