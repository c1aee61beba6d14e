package io.pindown.ffi.internal.os;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The restricted methods of {@link MemorySegment}, which call no native function. */
@SuppressWarnings("restricted")
public final class RawMemory {
  private RawMemory() {}

  /** Returns an unchecked view of any range, in the global scope. */
  public static MemorySegment view(long address, long length) {
    return view(address, length, Arena.global());
  }

  /** Returns a view of any range that lives as long as the arena. */
  public static MemorySegment view(long address, long length, Arena arena) {
    try {
      return MemorySegment.ofAddress(address).reinterpret(length, arena, null);
    } catch (IllegalCallerException e) {
      throw denied(e);
    }
  }

  /**
   * Runs an action when a scope ends, before anything allocated in it so far is freed. The action
   * cannot be removed, and must not refer to the scope.
   *
   * @throws IllegalStateException if the scope is closed
   * @throws WrongThreadException if it is confined to another thread
   */
  public static void onClose(MemorySegment.Scope scope, Runnable action) {
    try {
      var _ = MemorySegment.NULL.reinterpret(new ScopeOnly(scope), _ -> action.run());
    } catch (IllegalCallerException e) {
      throw denied(e);
    }
  }

  /** Returns the JVM's option that grants this module native access. */
  static String flag() {
    Module module = RawMemory.class.getModule();
    return "--enable-native-access=" + (module.isNamed() ? module.getName() : "ALL-UNNAMED");
  }

  private static PindownException denied(IllegalCallerException cause) {
    String message = "The JVM denies Pindown native access. Start it with " + flag() + ".";
    return new PindownException(Reason.UNAVAILABLE, message, cause);
  }

  /** {@code reinterpret} wants an arena but asks it only for its scope. */
  private record ScopeOnly(MemorySegment.Scope scope) implements Arena {
    @Override
    public MemorySegment allocate(long byteSize, long byteAlignment) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void close() {
      throw new UnsupportedOperationException();
    }
  }
}
