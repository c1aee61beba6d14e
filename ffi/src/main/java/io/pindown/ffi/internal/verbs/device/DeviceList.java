package io.pindown.ffi.internal.verbs.device;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.verbs.ibv_context;
import io.pindown.ffi.internal.generated.verbs.ibv_pd;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.VerbsLibrary;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** The devices that libibverbs has now, or why it has none. For one thread. */
public final class DeviceList implements AutoCloseable {
  private static final int ENOSYS = 38;

  private final MemorySegment list;
  private final List<ListedDevice> all;
  private final Optional<String> problem;

  private DeviceList(MemorySegment list, int count) {
    this.list = list;
    all =
        IntStream.range(0, count)
            .mapToObj(index -> new ListedDevice(list.getAtIndex(ADDRESS, index)))
            .sorted(Comparator.comparing(ListedDevice::name))
            .toList();
    problem = count == 0 ? Optional.of(whyEmpty()) : Optional.empty();
  }

  private DeviceList(String problem) {
    list = MemorySegment.NULL;
    all = List.of();
    this.problem = Optional.of(problem);
  }

  /** Lists the devices. Whatever is missing is a {@link #problem()}, not an exception. */
  public static DeviceList list() {
    Optional<String> unavailable = VerbsLibrary.unavailable();
    if (unavailable.isPresent()) {
      return new DeviceList(unavailable.get());
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment count = arena.allocate(JAVA_INT);
      MemorySegment list = Verbs.getDeviceList(count);
      return new DeviceList(list, count.get(JAVA_INT, 0));
    } catch (ErrnoException e) {
      return new DeviceList(
          e.errno() == ENOSYS
              ? "the kernel offers no RDMA to user space (modprobe ib_uverbs)"
              : String.valueOf(e.getMessage()));
    }
  }

  /** Returns the devices, sorted by name. */
  public List<ListedDevice> all() {
    return all;
  }

  /** Returns why there are none, as a clause that can follow "because". */
  public Optional<String> problem() {
    return problem;
  }

  /** Returns a device by name. */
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
    // The kernel follows the pointers, so that a wild one is an error and not a crash.
    int scratch = Libc.memfdCreate("pindown-adopt", Libc.MFD_CLOEXEC);
    try {
      long context = peek(scratch, pd.address() + ibv_pd.context$offset());
      long device = peek(scratch, context + ibv_context.device$offset());
      return all.stream().filter(each -> each.handle().address() == device).findFirst();
    } catch (ErrnoException _) {
      return Optional.empty();
    } finally {
      Libc.close(scratch);
    }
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
    if (list.address() != 0) {
      verbs_h.ibv_free_device_list(list);
    }
  }

  private static long peek(int scratch, long address) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment word = arena.allocate(JAVA_LONG);
      long copied = Libc.pwrite(scratch, address, Long.BYTES, 0);
      return Libc.pread(scratch, word.address(), copied, 0) == Long.BYTES
          ? word.get(JAVA_LONG, 0)
          : 0;
    }
  }

  private static String whyEmpty() {
    List<String> known = Sysfs.kernelDevices();
    return known.isEmpty()
        ? "the kernel has no RDMA device (load the adapter's driver, or add a Soft-RoCE link)"
        : "the kernel has %s but libibverbs does not (install ibverbs-providers; in a container, pass /dev/infiniband in)"
            .formatted(String.join(", ", known));
  }
}
