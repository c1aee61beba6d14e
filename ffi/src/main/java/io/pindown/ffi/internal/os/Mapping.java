package io.pindown.ffi.internal.os;

import static java.lang.Long.compareUnsigned;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * One line of /proc/self/maps. Reading it calls no native function.
 *
 * @param start the first address
 * @param end the address after the last
 * @param permissions four letters such as {@code rw-p}
 * @param offset where in the file the mapping starts
 * @param device the file system's device, {@code 00:00} for private anonymous memory
 * @param name the file, a label such as {@code [heap]}, or nothing
 */
public record Mapping(
    long start, long end, String permissions, long offset, String device, String name) {

  /** Returns the mappings that a range touches, in address order; none without /proc. */
  public static List<Mapping> overlapping(long address, long length) {
    return entries("/proc/self/maps", "", address, length).map(it -> parse(it.getFirst())).toList();
  }

  /**
   * Returns the lines of those entries of maps or smaps that touch a range. The others are not
   * parsed, and the file is read no further than the range.
   *
   * @param lastLine how the last line of each entry starts
   */
  static Stream<List<String>> entries(String file, String lastLine, long address, long length) {
    Stream.Builder<List<String>> found = Stream.builder();
    List<String> entry = new ArrayList<>();
    long last = address + length - 1;
    Proc.scan(
        file,
        line -> {
          entry.add(line);
          if (!line.startsWith(lastLine)) {
            return true;
          }
          long end = endOf(entry.getFirst());
          if (compareUnsigned(end, address) > 0
              && compareUnsigned(startOf(entry.getFirst()), last) <= 0) {
            found.add(List.copyOf(entry));
          }
          entry.clear();
          return compareUnsigned(end, last) <= 0;
        });
    return found.build();
  }

  /** Returns how many bytes from the range's start lie before its first hole. */
  public static long mappedPrefix(List<Mapping> overlapping, long address, long length) {
    long next = address;
    for (Mapping mapping : overlapping) {
      if (compareUnsigned(mapping.start, next) > 0) {
        break;
      }
      next = mapping.end;
    }
    return Math.min(next - address, length);
  }

  static Mapping parse(String line) {
    String[] columns = line.split(" ", 6);
    long offset = Long.parseUnsignedLong(columns[2], 16);
    String name = columns.length > 5 ? columns[5].stripLeading() : "";
    return new Mapping(startOf(line), endOf(line), columns[1], offset, columns[3], name);
  }

  private static long startOf(String line) {
    return Long.parseUnsignedLong(line, 0, line.indexOf('-'), 16);
  }

  private static long endOf(String line) {
    return Long.parseUnsignedLong(line, line.indexOf('-') + 1, line.indexOf(' '), 16);
  }

  /** Gives advice on the part of it that lies in a range, and returns 0 or the error number. */
  int advise(long address, long length, int advice) {
    long from = Math.max(address & -PageSizes.BASE, start);
    return Libc.madvise(from, Math.min(address + length, end) - from, advice);
  }

  /** Returns whether the process may read it. */
  public boolean readable() {
    return permissions.charAt(0) == 'r';
  }

  /** Returns whether the process may write it. */
  public boolean writable() {
    return permissions.charAt(1) == 'w';
  }

  /** Returns whether it is MAP_SHARED. */
  public boolean shared() {
    return permissions.charAt(3) == 's';
  }

  /** Returns whether a file is behind it, as one is behind all shared and hugetlb memory. */
  public boolean fileBacked() {
    return !device.equals("00:00");
  }
}
