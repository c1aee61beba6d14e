package io.pindown.core.internal.diagnosis;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.Hugetlb;
import io.pindown.ffi.internal.os.Mapping;
import io.pindown.ffi.internal.os.MappingDetail;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.VerbsTracker;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Sizes;
import java.io.File;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** What can be wrong with the mappings under a range. */
record MemoryFaults(FailedCall call, long address, long length, List<Mapping> mappings) {
  /**
   * Ends each message that a GPU's pointer can cause. To the kernel such a pointer is unmapped,
   * reserved with no access, or a mapping of a device.
   */
  static final String IF_ON_GPU =
      " If it is GPU memory, export it as a dma-buf and register that with DmaBuf.of.";

  MemoryFaults(FailedCall call, long address, long length) {
    this(call, address, length, Mapping.overlapping(address, length));
  }

  static PindownException hole(FailedCall call, String where) {
    String remedy = "Check the address and length, and that the memory was not freed.";
    return call.because(Reason.UNMAPPED, "%s. %s%s", where, remedy, IF_ON_GPU);
  }

  void checkHoles() {
    long mapped = Mapping.mappedPrefix(mappings, address, length);
    if (mapped != length && !(mappings.isEmpty() && Proc.lineCount("/proc/self/maps") == 0)) {
      String into = Sizes.format(mapped) + " into the range";
      throw hole(call, "nothing is mapped at 0x%x, %s".formatted(address + mapped, into));
    }
  }

  void checkAll(boolean write) {
    checkHoles();
    mappings.forEach(mapping -> checkProtection(mapping, write));
    if (call.cause().errno() == ErrnoException.EINVAL) {
      checkHugePageIsWhole(address);
      checkHugePageIsWhole(address + length);
    } else if (call.cause().errno() == ErrnoException.EFAULT || call.isIoUring()) {
      // Older io_uring says EOPNOTSUPP for a file; from verbs it is about the rights or options.
      MappingDetail.overlapping(address, length).forEach(this::checkHasPages);
      // In a range of several files, one on a disk is the likelier cause than one in memory.
      mappings.stream()
          .filter(Mapping::fileBacked)
          .min(Comparator.comparing(file -> !file.shared() || file.device().startsWith("00:")))
          .ifPresent(file -> blameFile(file, write));
    }
  }

  private void checkProtection(Mapping mapping, boolean write) {
    if (!mapping.readable() && !mapping.writable()) {
      throw call.because(
          Reason.UNMAPPED,
          "%s is reserved but has no access (PROT_NONE). Check the address and length, or mprotect it first.%s",
          describe(mapping),
          IF_ON_GPU);
    }
    if (write && !mapping.writable()) {
      throw call.because(
          Reason.READ_ONLY,
          "%s is read-only. Ask only for LOCAL_READ or REMOTE_READ, or map it writable"
              + " (MapMode.PRIVATE for a file).",
          describe(mapping));
    }
  }

  /** libibverbs' own fork tracking rounds to small pages unless it is told otherwise. */
  private void checkHugePageIsWhole(long end) {
    long size = ProcessMemory.get().pageSizeAt(end);
    if (size > ProcessMemory.basePageSize() && end % size != 0 && VerbsTracker.isOn()) {
      throw call.because(
          Reason.INVALID_ARGUMENT,
          "0x%x is inside a huge page of %s, which the fork tracking of libibverbs cannot split."
              + " Unset RDMAV_FORK_SAFE and IBV_FORK_SAFE, since Pindown guards forks itself, or"
              + " set RDMAV_HUGEPAGES_SAFE=1.",
          end,
          Sizes.format(size));
    }
  }

  private void checkHasPages(MappingDetail detail) {
    Mapping mapping = detail.mapping();
    // The flags of memory-mapped I/O, of raw frames, and of a mix of raw frames and pages.
    if (!Collections.disjoint(detail.flags(), List.of("io", "pf", "mm"))) {
      throw call.because(
          Reason.UNPINNABLE,
          "%s is device memory, which has no pages to pin. Copy through memory from a pool.%s",
          describe(mapping),
          IF_ON_GPU);
    }
    File file = new File(mapping.name());
    long reach = mapping.offset() + Math.min(address + length, mapping.end()) - mapping.start();
    long lastPage = (reach - 1) & -ProcessMemory.basePageSize();
    if (mapping.fileBacked() && file.isFile() && lastPage >= file.length()) {
      throw call.because(
          Reason.UNMAPPED,
          "%s reaches past the end of the file, which has only %s. Register no more than the file"
              + " holds, and do not truncate it while it is mapped.",
          describe(mapping),
          Sizes.format(file.length()));
    }
    long size = detail.pageSize();
    long free = Hugetlb.free(size);
    if (detail.flags().contains("ht") && (free <= 0 || detail.flags().contains("nr"))) {
      throw call.because(
          Reason.OUT_OF_MEMORY,
          "%s needs huge pages of %s, and %d are free. Raise %s, or the container's hugetlb limit.",
          describe(mapping),
          Sizes.format(size),
          free,
          Hugetlb.countFile(size));
    }
  }

  private void blameFile(Mapping file, boolean write) {
    if (file.shared() && file.writable()) {
      throw call.because(
          Reason.UNPINNABLE,
          "%s is a shared writable file mapping, which the kernel does not pin where writes behind"
              + " the file system's back could corrupt the file. %s",
          describe(file),
          write
              ? "Receive into a pool and write to the file from there, or put the file on tmpfs"
                  + " (/dev/shm) or hugetlbfs."
              : "Map it with MapMode.READ_ONLY or MapMode.PRIVATE, or copy it into a pool.");
    }
    throw call.because(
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
