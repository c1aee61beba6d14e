package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Proc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.LongConsumer;

/**
 * Waits for descriptors to become readable. Each signals once, and must then be armed again. One
 * thread waits, and any may call the other methods.
 */
public final class Epoll implements AutoCloseable {
  private static final int ADD = 1;
  private static final int DELETE = 2;
  private static final int MODIFY = 3;
  private static final int READABLE = 1;
  private static final int ONE_SHOT = 1 << 30;
  private static final int NON_BLOCKING = 0x800;
  private static final long WAKE_UP = -1;
  private static final int BATCH = 64;

  /** A {@code struct epoll_event} is packed on x86-64 alone, so no generated layout fits both. */
  private static final long TAG = System.getProperty("os.arch").equals("amd64") ? 4 : 8;

  private static final long EVENT_BYTES = TAG + Long.BYTES;

  private static final long CREATE = Native.libc("epoll_create1");
  private static final long CONTROL = Native.libc("epoll_ctl");
  private static final long WAIT = Native.libc("epoll_wait");
  private static final long EVENTFD = Native.libc("eventfd");
  private static final long EVENTFD_READ = Native.libc("eventfd_read");
  private static final long EVENTFD_WRITE = Native.libc("eventfd_write");

  private final MemorySegment events = Arena.ofAuto().allocate((BATCH + 1) * EVENT_BYTES, 8);
  private final int epoll = Native.checked("epoll_create1", CREATE, Libc.O_CLOEXEC, 0, 0, 0);
  private final int wakeUp;
  private boolean closed;

  /** Creates one that watches nothing. */
  public Epoll() {
    try {
      wakeUp = Native.checked("eventfd", EVENTFD, 0, Libc.O_CLOEXEC | NON_BLOCKING, 0, 0);
    } catch (RuntimeException e) {
      Libc.close(epoll);
      throw e;
    }
    control(ADD, wakeUp, READABLE, WAKE_UP);
  }

  /** Empties another's epoll set, if the kernel shows that it has exactly one member. */
  static void removeOnlyMember(int set) {
    List<String> members =
        Proc.lines("/proc/self/fdinfo/" + set).stream()
            .filter(line -> line.startsWith("tfd:"))
            .toList();
    if (members.size() == 1) {
      int member = Integer.parseInt(members.getFirst().split("\\s+", 3)[1]);
      var _ = Native.call(CONTROL, set, DELETE, member, 0);
    }
  }

  /** Adds a descriptor, which is not armed yet. */
  public void add(int descriptor, long tag) {
    control(ADD, descriptor, ONE_SHOT, tag);
  }

  /** Has {@link #await} report the tag, which is not negative, once the descriptor is readable. */
  public void arm(int descriptor, long tag) {
    control(MODIFY, descriptor, READABLE | ONE_SHOT, tag);
  }

  /** Removes a descriptor, before it is closed. A wait under way may still report its tag. */
  public void remove(int descriptor) {
    control(DELETE, descriptor, 0, 0);
  }

  /** Sleeps for at most this long, and reports the descriptors that signalled. */
  public void await(int timeoutMillis, LongConsumer signalled) {
    // With valid arguments it fails only when a signal interrupts it.
    int count = (int) Native.call(WAIT, epoll, events.address(), BATCH, timeoutMillis);
    for (int i = 0; i < count; i++) {
      long tag = events.get(JAVA_LONG_UNALIGNED, i * EVENT_BYTES + TAG);
      if (tag == WAKE_UP) {
        var _ = Native.call(EVENTFD_READ, wakeUp, events.address() + BATCH * EVENT_BYTES, 0);
      } else {
        signalled.accept(tag);
      }
    }
  }

  /** Makes the current or else the next {@link #await} return. */
  public synchronized void wakeUp() {
    if (!closed) {
      var _ = Native.call(EVENTFD_WRITE, wakeUp, 1, 0);
    }
  }

  private void control(int operation, int descriptor, int flags, long tag) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment event = arena.allocate(EVENT_BYTES, Long.BYTES);
      event.set(JAVA_INT, 0, flags);
      event.set(JAVA_LONG_UNALIGNED, TAG, tag);
      var _ = Native.checked("epoll_ctl", CONTROL, epoll, operation, descriptor, event.address());
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    Libc.close(wakeUp);
    Libc.close(epoll);
  }
}
