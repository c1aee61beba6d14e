package io.pindown.ffi.internal.verbs.call;

import static io.pindown.ffi.internal.os.Downcalls.capturing;
import static io.pindown.ffi.internal.os.Downcalls.errno;
import static io.pindown.ffi.internal.os.Downcalls.newState;
import static io.pindown.ffi.internal.os.Downcalls.unchecked;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.verbs.ibv_comp_channel;
import io.pindown.ffi.internal.generated.verbs.ibv_context;
import io.pindown.ffi.internal.generated.verbs.ibv_pd;
import io.pindown.ffi.internal.generated.verbs.ibv_qp;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.os.VerbsLibrary;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * The functions of libibverbs that report failure by NULL and errno, each of which becomes an
 * {@link ErrnoException}. The others return their error, and are called as generated.
 */
public final class Verbs {
  private Verbs() {}

  /** Calls {@code ibv_get_device_list}. */
  public static MemorySegment getDeviceList(MemorySegment count) {
    return Downcalls.create("ibv_get_device_list", verbs_h.ibv_get_device_list$address(), count);
  }

  /** Calls {@code ibv_open_device}. */
  public static MemorySegment openDevice(MemorySegment device) {
    return Downcalls.create("ibv_open_device", verbs_h.ibv_open_device$address(), device)
        .reinterpret(ibv_context.sizeof());
  }

  /** Calls {@code ibv_alloc_pd}. */
  public static MemorySegment allocPd(MemorySegment context) {
    return Downcalls.create("ibv_alloc_pd", verbs_h.ibv_alloc_pd$address(), context)
        .reinterpret(ibv_pd.sizeof());
  }

  /**
   * Calls {@code ibv_reg_mr_iova2}. The {@code ibv_mr*} is a number, so that nothing is allocated,
   * and so nothing can fail, before the caller has it and can deregister it.
   */
  public static long regMr(MemorySegment pd, long address, long length, long iova, int access) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      MemorySegment start = MemorySegment.ofAddress(address);
      long mr = (long) Regions.REG_MR.invokeExact(state, pd, start, length, iova, access);
      requireResult("ibv_reg_mr", mr, state);
      return mr;
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Calls {@code ibv_dereg_mr}, which returns 0 or the error. It allocates nothing. */
  public static int deregMr(long mr) {
    try {
      return (int) Regions.DEREG_MR.invokeExact(mr);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Calls {@code ibv_create_comp_channel}. */
  public static MemorySegment createCompChannel(MemorySegment context) {
    return Downcalls.create(
            "ibv_create_comp_channel", verbs_h.ibv_create_comp_channel$address(), context)
        .reinterpret(ibv_comp_channel.sizeof());
  }

  /** Calls {@code ibv_create_cq}. */
  public static MemorySegment createCq(MemorySegment context, int entries, MemorySegment channel) {
    return Downcalls.create(
            "ibv_create_cq",
            verbs_h.ibv_create_cq$address(),
            context,
            entries,
            MemorySegment.NULL,
            channel,
            0)
        .reinterpret(0);
  }

  /** Calls {@code ibv_create_qp}. */
  public static MemorySegment createQp(MemorySegment pd, MemorySegment attributes) {
    return Downcalls.create("ibv_create_qp", verbs_h.ibv_create_qp$address(), pd, attributes)
        .reinterpret(ibv_qp.sizeof());
  }

  /** Calls {@code ibv_create_srq}. */
  public static MemorySegment createSrq(MemorySegment pd, MemorySegment attributes) {
    return Downcalls.create("ibv_create_srq", verbs_h.ibv_create_srq$address(), pd, attributes);
  }

  /** Returns whether the library has {@link #regDmabufMr}, which came with rdma-core 34. */
  public static boolean hasDmaBuf() {
    return VerbsLibrary.has("ibv_reg_dmabuf_mr");
  }

  /** Calls {@code ibv_reg_dmabuf_mr}, and returns what {@link #regMr} does. */
  public static long regDmabufMr(
      MemorySegment pd, long offset, long length, long iova, int fd, int access) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      long mr = (long) DmaBufs.REG_MR.invokeExact(state, pd, offset, length, iova, fd, access);
      requireResult("ibv_reg_dmabuf_mr", mr, state);
      return mr;
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Throws if a function returned an error number. Some providers negate it. */
  public static void check(String call, int result) {
    if (result != 0) {
      throw new ErrnoException(call, Math.abs(result));
    }
  }

  /** Describes a failed call. The operation follows "Cannot", and the remedy may be empty. */
  public static PindownException failure(
      Reason reason, String operation, ErrnoException cause, String remedy) {
    return new PindownException(
        reason,
        "Cannot %s: %s. %s".formatted(operation, cause.getMessage(), remedy).strip(),
        cause);
  }

  private static void requireResult(String call, long pointer, MemorySegment state) {
    if (pointer == 0) {
      throw new ErrnoException(call, errno(state));
    }
  }

  // Each group is linked at its first use: linking is slow, and an old library lacks the last.

  private static final class Regions {
    static final MethodHandle REG_MR =
        capturing(
            verbs_h.ibv_reg_mr_iova2$address(),
            verbs_h.ibv_reg_mr_iova2$descriptor().changeReturnLayout(JAVA_LONG));
    static final MethodHandle DEREG_MR =
        Linker.nativeLinker()
            .downcallHandle(
                verbs_h.ibv_dereg_mr$address(), FunctionDescriptor.of(JAVA_INT, JAVA_LONG));
  }

  private static final class DmaBufs {
    static final MethodHandle REG_MR =
        capturing(
            verbs_h.ibv_reg_dmabuf_mr$address(),
            verbs_h.ibv_reg_dmabuf_mr$descriptor().changeReturnLayout(JAVA_LONG));
  }
}
