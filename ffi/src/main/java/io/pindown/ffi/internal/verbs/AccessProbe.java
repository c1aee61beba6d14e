package io.pindown.ffi.internal.verbs;

import io.pindown.Access;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.MemorySegment;

/** Finds a device's remote rights by trial, on a page and in a domain that nothing else uses. */
final class AccessProbe {
  private AccessProbe() {}

  /** Drops the rights that the device refuses. Any other failure shows nothing, and drops none. */
  static Access narrow(MemorySegment context, Access claimed) {
    MemorySegment pd;
    try {
      pd = Verbs.allocPd(context);
    } catch (ErrnoException _) {
      return claimed;
    }
    try {
      return FamilyRules.rights(
          right -> claimed.includes(right) && !(right.isRemote() && refuses(pd, right)));
    } finally {
      var _ = verbs_h.ibv_dealloc_pd(pd);
    }
  }

  private static boolean refuses(MemorySegment pd, Access right) {
    long size = Libc.pageSize();
    long page = 0;
    try {
      page =
          Libc.mmap(
              0,
              size,
              Libc.PROT_READ | Libc.PROT_WRITE,
              Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS,
              -1,
              0);
      var _ = Verbs.deregMr(Verbs.regMr(pd, page, size, page, right.bits()));
      return false;
    } catch (ErrnoException e) {
      return e.errno() == ErrnoException.EOPNOTSUPP;
    } finally {
      if (page != 0) {
        Libc.munmap(page, size);
      }
    }
  }
}
