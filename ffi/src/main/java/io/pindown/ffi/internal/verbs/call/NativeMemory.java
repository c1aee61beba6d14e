package io.pindown.ffi.internal.verbs.call;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * Reads and writes the fields of work requests and completions, given the address of the struct and
 * the field's offset. The caller keeps the memory alive.
 */
public final class NativeMemory {
  private static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  /**
   * No address of a process has the top two bits. Clearing them proves to the compiler that a field
   * lies inside {@link #ALL}, so each access becomes one instruction with no bounds check.
   */
  private static final long ADDRESS_BITS = -1L >>> 2;

  // These need fewer levels of inlining than the methods of a segment do.
  private static final VarHandle INT = JAVA_INT_UNALIGNED.varHandle();
  private static final VarHandle LONG = JAVA_LONG_UNALIGNED.varHandle();

  private NativeMemory() {}

  /** Reads 4 bytes. */
  public static int getInt(long struct, long offset) {
    return (int) INT.get(ALL, (struct & ADDRESS_BITS) + offset);
  }

  /** Reads 8 bytes. */
  public static long getLong(long struct, long offset) {
    return (long) LONG.get(ALL, (struct & ADDRESS_BITS) + offset);
  }

  /** Writes 4 bytes. */
  public static void putInt(long struct, long offset, int value) {
    INT.set(ALL, (struct & ADDRESS_BITS) + offset, value);
  }

  /** Writes 8 bytes. */
  public static void putLong(long struct, long offset, long value) {
    LONG.set(ALL, (struct & ADDRESS_BITS) + offset, value);
  }
}
