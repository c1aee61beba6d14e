package io.pindown.core.internal.diagnosis;

import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.Mapping;
import io.pindown.ffi.internal.os.MappingDetail;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.VerbsTracker;
import io.pindown.spi.Sizes;
import java.io.File;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** What can be wrong with the mappings under a range. */
final class MemoryFaults {
  /**
   * Ends each message that a GPU's pointer can cause. To the kernel such a pointer is unmapped,
   * reserved with no access, or a mapping of a device.
   */
  static final String IF_ON_GPU =
      " If it is GPU memory, export it as a dma-buf and register that with DmaBuf.of.";

  static final Explanation SOME_HOLE =
      new Explanation(
          Reason.UNMAPPED,
          "part of the range is not mapped. Check the address and length, and that the memory was"
              + " not freed."
              + IF_ON_GPU);

  private final long address;
  private final long length;
  private final List<Mapping> mappings;

  MemoryFaults(long address, long length) {
    this.address = address;
    this.length = length;
    mappings = Mapping.overlapping(address, length);
  }

  Optional<Explanation> hole() {
    long mapped = Mapping.mappedPrefix(mappings, address, length);
    if (mapped == length || (mappings.isEmpty() && Proc.lineCount("/proc/self/maps") == 0)) {
      return Optional.empty();
    }
    return Explanation.found(
        Reason.UNMAPPED,
        "nothing is mapped at 0x%x, %s into the range. Check the address and length, and that the"
            + " memory was not freed."
            + IF_ON_GPU,
        address + mapped,
        Sizes.format(mapped));
  }

  Optional<Explanation> protection(boolean write) {
    for (Mapping mapping : mappings) {
      if (!mapping.readable() && !mapping.writable()) {
        return Explanation.found(
            Reason.UNMAPPED,
            "%s is reserved but has no access (PROT_NONE). Check the address and length, or"
                + " mprotect it first."
                + IF_ON_GPU,
            describe(mapping));
      }
      if (write && !mapping.writable()) {
        return Explanation.found(
            Reason.READ_ONLY,
            "%s is read-only. Ask only for LOCAL_READ or REMOTE_READ, or map it writable"
                + " (MapMode.PRIVATE for a file).",
            describe(mapping));
      }
    }
    return Optional.empty();
  }

  /** libibverbs' own fork tracking rounds to small pages unless it is told otherwise. */
  Optional<Explanation> splitHugePage() {
    for (long end : new long[] {address, address + length}) {
      long size = ProcessMemory.get().pageSizeAt(end);
      if (size > ProcessMemory.basePageSize() && end % size != 0 && VerbsTracker.isOn()) {
        return Explanation.found(
            Reason.INVALID_ARGUMENT,
            "0x%x is inside a huge page of %s, which the fork tracking of libibverbs cannot split."
                + " Unset RDMAV_FORK_SAFE and IBV_FORK_SAFE, since Pindown guards forks itself, or"
                + " set RDMAV_HUGEPAGES_SAFE=1.",
            end,
            Sizes.format(size));
      }
    }
    return Optional.empty();
  }

  Optional<Explanation> unpinnable(boolean write) {
    List<MappingDetail> details = MappingDetail.overlapping(address, length);
    for (MappingDetail detail : details) {
      Optional<Explanation> found =
          deviceMemory(detail)
              .or(() -> pastEndOfFile(detail.mapping()))
              .or(() -> noHugePages(detail));
      if (found.isPresent()) {
        return found;
      }
    }
    // In a range of several files, one on a disk is the likelier cause than one in memory.
    List<Mapping> files = mappings.stream().filter(Mapping::fileBacked).toList();
    return files.stream()
        .filter(file -> file.shared() && !file.device().startsWith("00:"))
        .findFirst()
        .or(() -> files.stream().findFirst())
        .flatMap(file -> refusedFile(file, write));
  }

  private static Optional<Explanation> deviceMemory(MappingDetail detail) {
    // The flags of memory-mapped I/O, of raw frames, and of a mix of raw frames and pages.
    if (Collections.disjoint(detail.flags(), List.of("io", "pf", "mm"))) {
      return Optional.empty();
    }
    return Explanation.found(
        Reason.UNPINNABLE,
        "%s is device memory, which has no pages to pin. Copy through memory from a pool."
            + IF_ON_GPU,
        describe(detail.mapping()));
  }

  private Optional<Explanation> pastEndOfFile(Mapping mapping) {
    File file = new File(mapping.name());
    long reach = mapping.offset() + Math.min(address + length, mapping.end()) - mapping.start();
    long lastPage = (reach - 1) & -ProcessMemory.basePageSize();
    if (!mapping.fileBacked() || !file.isFile() || lastPage < file.length()) {
      return Optional.empty();
    }
    return Explanation.found(
        Reason.UNMAPPED,
        "%s reaches past the end of the file, which has only %s. Register no more than the file"
            + " holds, and do not truncate it while it is mapped.",
        describe(mapping),
        Sizes.format(file.length()));
  }

  private static Optional<Explanation> noHugePages(MappingDetail detail) {
    String pool = "/sys/kernel/mm/hugepages/hugepages-" + detail.pageSize() / 1024 + "kB/";
    long free = Proc.number(pool + "free_hugepages").orElse(0);
    long reserved = Proc.number(pool + "resv_hugepages").orElse(0);
    if (!detail.flags().contains("ht") || (free > reserved && !detail.flags().contains("nr"))) {
      return Optional.empty();
    }
    return Explanation.found(
        Reason.OUT_OF_MEMORY,
        "%s needs huge pages of %s, and %d are free. Raise %snr_hugepages, or the container's"
            + " hugetlb limit.",
        describe(detail.mapping()),
        Sizes.format(detail.pageSize()),
        free - reserved,
        pool);
  }

  private static Optional<Explanation> refusedFile(Mapping file, boolean write) {
    if (file.shared() && file.writable()) {
      return Explanation.found(
          Reason.UNPINNABLE,
          "%s is a shared writable file mapping, which the kernel does not pin where writes behind"
              + " the file system's back could corrupt the file. %s",
          describe(file),
          write
              ? "Receive into a pool and write to the file from there, or put the file on tmpfs"
                  + " (/dev/shm) or hugetlbfs."
              : "Map it with MapMode.READ_ONLY or MapMode.PRIVATE, or copy it into a pool.");
    }
    return Explanation.found(
        Reason.UNPINNABLE,
        "this kernel does not pin %s. Before Linux 6.2 that is so for every read-only shared"
            + " mapping, and on all kernels for DAX files. Map it with MapMode.PRIVATE, or copy it"
            + " into a pool.",
        describe(file));
  }

  private static String describe(Mapping mapping) {
    // A file's name may have control characters, and messages are printed on terminals.
    String name = mapping.name().replaceAll("\\p{Cc}", "?");
    return "the mapping 0x%x-0x%x%s"
        .formatted(mapping.start(), mapping.end(), name.isEmpty() ? "" : " of " + name);
  }
}
