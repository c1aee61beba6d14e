package io.pindown.ffi.internal.verbs.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.libc.libc_h;
import io.pindown.ffi.internal.generated.libc.pollfd;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Lets one thread sleep until a descriptor has input, or until any other thread wakes it. */
public final class Poller implements AutoCloseable {
  /** A descriptor that is passed over. */
  public static final int NONE = -1;

  private static final int EMFILE = 24;

  private final Arena arena = Arena.ofAuto();
  private final MemorySegment one = arena.allocateFrom(JAVA_LONG, 1);
  private final MemorySegment counter = arena.allocate(JAVA_LONG);
  private final MemorySegment watched = pollfd.allocateArray(3, arena);
  private volatile int wakeupFd = libc_h.eventfd(0, libc_h.EFD_CLOEXEC() | libc_h.EFD_NONBLOCK());

  public Poller() {
    if (wakeupFd == NONE) {
      throw new ErrnoException("eventfd", EMFILE);
    }
  }

  /** Destroying an object withdraws its events, so a read may find none after poll saw one. */
  public static int nonBlocking(int fd) {
    var _ = Fcntl.WITH_INT.apply(fd, libc_h.F_SETFL(), libc_h.O_NONBLOCK());
    return fd;
  }

  /** Sleeps on two descriptors. {@link #events} then tells what each has. */
  public void await(int timeoutMillis, int first, int second) {
    for (int i = 0; i < 3; i++) {
      MemorySegment entry = pollfd.asSlice(watched, i).fill((byte) 0);
      pollfd.fd(entry, i == 0 ? first : i == 1 ? second : wakeupFd);
      pollfd.events(entry, (short) libc_h.POLLIN());
    }
    if (libc_h.poll(watched, 3, timeoutMillis) > 0 && events(2) != 0) {
      var _ = libc_h.read(wakeupFd, counter, Long.BYTES);
    }
  }

  int events(int index) {
    return pollfd.revents(pollfd.asSlice(watched, index));
  }

  public void wakeUp() {
    var _ = libc_h.write(wakeupFd, one, Long.BYTES);
  }

  @Override
  public void close() {
    int fd = wakeupFd;
    wakeupFd = NONE;
    Libc.close(fd);
  }

  private static final class Fcntl {
    static final libc_h.fcntl WITH_INT = libc_h.fcntl.makeInvoker(libc_h.C_INT);
  }
}
