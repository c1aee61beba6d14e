package io.pindown.ffi.internal.os;

import java.util.List;

/**
 * One entry of /proc/self/smaps. Reading that file walks the page tables of every mapping up to the
 * range, which can take milliseconds.
 *
 * @param mapping the range
 * @param pageSize the hugetlb page size, else the base size
 * @param transparentHugeBytes how much of it lies on transparent huge pages
 * @param flags the kernel's two-letter flags, such as {@code dc} for MADV_DONTFORK
 */
public record MappingDetail(
    Mapping mapping, long pageSize, long transparentHugeBytes, List<String> flags) {

  /** Returns the entries that a range touches, in address order. */
  public static List<MappingDetail> overlapping(long address, long length) {
    return Mapping.entries("/proc/self/smaps", "VmFlags:", address, length)
        .map(MappingDetail::parse)
        .toList();
  }

  private static MappingDetail parse(List<String> entry) {
    return new MappingDetail(
        Mapping.parse(entry.getFirst()),
        Proc.amount(entry, "KernelPageSize").orElse(4096),
        Proc.amount(entry, "AnonHugePages").orElse(0),
        List.of(Proc.field(entry, "VmFlags").orElse("").split(" ")));
  }

  /** Returns whether a forked child goes without it. */
  public boolean dontFork() {
    return flags.contains("dc");
  }
}
