package io.pindown.ffi.internal.verbs.device;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.verbs.ibv_context;
import io.pindown.ffi.internal.generated.verbs.ibv_pd;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.PageAccess;
import io.pindown.ffi.internal.os.VerbsLibrary;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The devices that libibverbs has now. For one thread.
 *
 * @param all the devices, sorted by name
 * @param problem why there are none, as a clause that can follow "because"
 */
public record DeviceList(MemorySegment handle, List<ListedDevice> all, Optional<String> problem)
    implements AutoCloseable {
  private static final int ENOSYS = 38;

  /** Lists the devices. Whatever is missing is a {@link #problem()}, not an exception. */
  public static DeviceList list() {
    Optional<String> problem = VerbsLibrary.unavailable();
    if (problem.isEmpty()) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment count = arena.allocate(JAVA_INT);
        MemorySegment list = Verbs.getDeviceList(count);
        List<ListedDevice> all =
            IntStream.range(0, count.get(JAVA_INT, 0))
                .mapToObj(index -> ListedDevice.at(list.getAtIndex(ADDRESS, index)))
                .sorted(Comparator.comparing(ListedDevice::name))
                .toList();
        return new DeviceList(list, all, all.isEmpty() ? Optional.of(whyEmpty()) : problem);
      } catch (ErrnoException e) {
        String noRdma = "the kernel offers no RDMA to user space (modprobe ib_uverbs)";
        problem = Optional.ofNullable(e.errno() == ENOSYS ? noRdma : e.getMessage());
      }
    }
    return new DeviceList(MemorySegment.NULL, List.of(), problem);
  }

  public ListedDevice named(String name) {
    return all.stream()
        .filter(device -> device.name().equals(name))
        .findFirst()
        .orElseThrow(() ->
            new PindownException(
                Reason.NOT_FOUND,
                "Cannot open %s, because %s."
                    .formatted(name, problem.orElse("libibverbs does not list it"))));
  }

  /** Returns the device of an {@code ibv_pd*}, or nothing if the pointer leads to none. */
  public Optional<ListedDevice> ownerOf(MemorySegment pd) {
    if (all.isEmpty() || !pd.isNative()) {
      return Optional.empty();
    }
    long device = peek(peek(pd.address() + ibv_pd.context$offset()) + ibv_context.device$offset());
    return all.stream().filter(each -> each.handle().address() == device).findFirst();
  }

  /** Returns the device of an {@code ibv_pd*}, or throws if the pointer leads to none. */
  public ListedDevice requireOwnerOf(MemorySegment pd) {
    return ownerOf(pd)
        .orElseThrow(() ->
            new PindownException(
                Reason.INVALID_ARGUMENT,
                "Cannot adopt 0x%x: it is no ibv_pd of a device here.".formatted(pd.address())));
  }

  @Override
  public void close() {
    if (handle.address() != 0) {
      verbs_h.ibv_free_device_list(handle);
    }
  }

  /** Follows a pointer. A wild one gives 0, and no crash. */
  private static long peek(long address) {
    return PageAccess.allows(address, Long.BYTES, false) ? NativeMemory.getLong(address, 0) : 0;
  }

  private static String whyEmpty() {
    List<String> known = Sysfs.kernelDevices();
    return known.isEmpty()
        ? "the kernel has no RDMA device (load the adapter's driver, or add a Soft-RoCE link)"
        : "the kernel has %s but libibverbs does not (install ibverbs-providers; in a container, pass /dev/infiniband in)"
            .formatted(String.join(", ", known));
  }
}
