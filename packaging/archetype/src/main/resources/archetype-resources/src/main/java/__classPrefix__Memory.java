package ${package};

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.Access;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Optional;

/**
 * Stands in for an adapter's DMA. Nothing is pinned, and a copy to an unmapped or read-only page
 * would crash the JVM, so the kernel is asked first. That needs Linux 5.14.
 */
@SuppressWarnings("restricted")
final class ${classPrefix}Memory {
  private static final int MADV_POPULATE_READ = 22;
  private static final int MADV_POPULATE_WRITE = 23;

  private static final long PAGE;

  private static final MethodHandle MADVISE =
      function("madvise", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_INT));

  static {
    try {
      PAGE = (int) function("getpagesize", FunctionDescriptor.of(JAVA_INT)).invokeExact();
    } catch (Throwable e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  private ${classPrefix}Memory() {}

  private static MethodHandle function(String name, FunctionDescriptor type) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), type);
  }

  /** Returns the bytes at a virtual address, if their pages allow these rights. */
  static Optional<MemorySegment> at(long address, long length, Access rights) {
    int advice = rights.includes(Access.LOCAL_WRITE) ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    long start = address & -PAGE;
    int result;
    try {
      result = (int) MADVISE.invokeExact(start, address - start + length, advice);
    } catch (Throwable e) {
      throw new IllegalStateException("Cannot call madvise.", e);
    }
    return result == 0
        ? Optional.of(MemorySegment.ofAddress(address).reinterpret(length))
        : Optional.empty();
  }
}
