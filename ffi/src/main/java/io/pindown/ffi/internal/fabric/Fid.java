package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.fabric.fabric_h;
import io.pindown.ffi.internal.generated.fabric.fi_ops;
import io.pindown.ffi.internal.generated.fabric.fi_ops_cm;
import io.pindown.ffi.internal.generated.fabric.fid;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.function.LongUnaryOperator;

/** An object of libfabric: a structure that begins with a {@code struct fid}. */
public abstract class Fid implements AutoCloseable {
  /** More than any structure that we hand to libfabric has in any version so far. */
  static final long STRUCT_BYTES = 512;

  final long address;
  private boolean closed;

  Fid(long address) {
    this.address = address;
  }

  /** Calls a function that stores a new object at the address it is given, and returns that. */
  static long create(String call, LongUnaryOperator function) {
    try (Arena arena = Arena.ofConfined()) {
      long result = arena.allocate(JAVA_LONG).address();
      FabricLibrary.check(call, function.applyAsLong(result));
      return Heap.pointer(result);
    }
  }

  static MemorySegment newStruct(Arena arena) {
    return arena.allocate(STRUCT_BYTES, Long.BYTES);
  }

  /** Returns what identifies this object in events. */
  public final long id() {
    return address;
  }

  /** Returns the function at an offset of one of this object's tables. */
  final long function(long table, long entry) {
    return Heap.pointer(Heap.pointer(address + table) + entry);
  }

  final void bind(Fid other, long flags) {
    long bind = function(fid.ops$offset(), fi_ops.bind$offset());
    FabricLibrary.check("fi_ep_bind", Native.call(bind, address, other.address, flags));
  }

  final long control(int command, long argument) {
    long control = function(fid.ops$offset(), fi_ops.control$offset());
    return Native.call(control, address, command, argument);
  }

  /** Returns the descriptor of a queue that was opened with FI_WAIT_FD. */
  final int waitDescriptor() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = newStruct(arena);
      FabricLibrary.check("fi_control", control(fabric_h.FI_GETWAIT(), result.address()));
      return result.get(JAVA_INT, 0);
    }
  }

  /** Returns an endpoint's address, given the offset of its table of connection functions. */
  final byte[] name(long table) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = newStruct(arena);
      MemorySegment length = arena.allocateFrom(JAVA_LONG, name.byteSize());
      long getname = function(table, fi_ops_cm.getname$offset());
      FabricLibrary.check(
          "fi_getname", Native.call(getname, address, name.address(), length.address()));
      return name.asSlice(0, length.get(JAVA_LONG, 0)).toArray(ValueLayout.JAVA_BYTE);
    }
  }

  /** Closes it, unless that has been done. After an exception it is still open. */
  @Override
  public void close() {
    if (!closed) {
      long close = function(fid.ops$offset(), fi_ops.close$offset());
      long result = Native.call(close, address);
      closed = (int) result == 0;
      FabricLibrary.check("fi_close", result);
    }
  }
}
