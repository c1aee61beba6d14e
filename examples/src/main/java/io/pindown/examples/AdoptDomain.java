package io.pindown.examples;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;

/**
 * Gets keys for queue pairs that are not Pindown's. The calls to libibverbs stand for whatever
 * library owns your {@code ibv_pd*}. It needs a real device, and takes the first.
 */
@SuppressWarnings("restricted")
public final class AdoptDomain {
  private static final FunctionDescriptor CREATE = FunctionDescriptor.of(ADDRESS, ADDRESS);
  private static final FunctionDescriptor DESTROY = FunctionDescriptor.of(JAVA_INT, ADDRESS);

  public void main() throws Throwable {
    Pindown pindown = Pindown.load();
    pindown.open().close(); // if there is no device, this says why

    MemorySegment list =
        (MemorySegment) verb("ibv_get_device_list", CREATE).invokeExact(MemorySegment.NULL);
    MemorySegment context =
        create("ibv_open_device", list.reinterpret(ADDRESS.byteSize()).get(ADDRESS, 0));
    verb("ibv_free_device_list", FunctionDescriptor.ofVoid(ADDRESS)).invokeExact(list);
    MemorySegment pd = create("ibv_alloc_pd", context);

    try (Domain domain = pindown.adopt(pd);
        RegionPool pool = domain.newPool(Access.LOCAL_WRITE);
        Region buffer = pool.allocate(8192)) {
      // Keep the buffer open until your work request completes: Pindown cannot see it.
      System.out.printf(
          "On %s: struct ibv_sge { .addr = 0x%x, .length = %d, .lkey = 0x%x }%n",
          domain.device().name(), buffer.segment().address(), buffer.length(), buffer.localKey());
    }

    // Both are still the owner's. The first would fail if a registration had been left in it.
    destroy("ibv_dealloc_pd", pd);
    destroy("ibv_close_device", context);
  }

  private static MemorySegment create(String name, MemorySegment parent) throws Throwable {
    MemorySegment made = (MemorySegment) verb(name, CREATE).invokeExact(parent);
    if (made.address() == 0) {
      throw new IllegalStateException(name + " failed");
    }
    return made;
  }

  private static void destroy(String name, MemorySegment object) throws Throwable {
    if ((int) verb(name, DESTROY).invokeExact(object) != 0) {
      throw new IllegalStateException(name + " failed");
    }
  }

  private static MethodHandle verb(String name, FunctionDescriptor type) {
    SymbolLookup verbs = SymbolLookup.libraryLookup("libibverbs.so.1", Arena.global());
    return Linker.nativeLinker().downcallHandle(verbs.findOrThrow(name), type);
  }
}
