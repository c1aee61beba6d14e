package io.pindown.messaging;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The event loop of a messenger: it polls the work queues, and runs tasks and timers. All state of
 * the messenger is guarded by the loop's lock, and code that holds it is "on the loop".
 *
 * <p>The loop has a thread. Passing a call to it and the reply back costs more than a round trip,
 * so a blocking caller runs the loop itself for a moment, while that thread stands by.
 */
final class Loop implements Executor {
  static final System.Logger LOG = System.getLogger("io.pindown");

  /** Runs what applications chain on a future, which may block. */
  static final Executor VIRTUAL_THREADS = Thread::startVirtualThread;

  private static final long SPIN_NANOS = 100_000;

  /** Long enough for a peer to wake, or each side would always find the other asleep. */
  private static final long CALLER_SPIN_NANOS = 300_000;

  private static final long LONGEST_SPIN_NANOS = 1_000_000;
  private static final long STANDBY_NANOS = 4_000_000;

  /** Keeps sums and differences of deadlines from overflowing. It is about 73 years. */
  private static final long LONGEST_NANOS = Long.MAX_VALUE / 4;

  final List<DomainQueue> queues = new CopyOnWriteArrayList<>();

  /** The calls and batches that are not done. The thread stands by only while there is none. */
  volatile int jobs;

  /** Cleared once the loop runs the application's code, which must stay on one thread. */
  volatile boolean callersMayPoll = true;

  private final ReentrantLock lock = new ReentrantLock();
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final TreeSet<Timer> timers = new TreeSet<>();
  private final Thread thread;
  private final AtomicBoolean woken = new AtomicBoolean();
  private volatile boolean callerPolled;
  private volatile boolean serving;

  private volatile boolean stopped;
  private boolean armed;
  private long timerCount;
  private long bulkStarted = System.nanoTime() - LONGEST_SPIN_NANOS;

  record Timer(long deadline, long number, Runnable action) implements Comparable<Timer> {
    @Override
    public int compareTo(Timer other) {
      return Long.signum(
          deadline != other.deadline ? deadline - other.deadline : number - other.number);
    }
  }

  /** Starts a loop that calls {@code onStop}, with the cause, as the last thing that it does. */
  Loop(Consumer<PindownException> onStop) {
    thread = Thread.ofPlatform().daemon().name("pindown-messenger").unstarted(() -> run(onStop));
    thread.start();
  }

  static long deadline(Duration timeout) {
    if (timeout.isNegative()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT, "A time must not be negative, but is " + timeout + ".");
    }
    return System.nanoTime() + Math.min(TimeUnit.NANOSECONDS.convert(timeout), LONGEST_NANOS);
  }

  /** Waits for a future, whatever interrupts come, and throws its failure with this stack. */
  static <T> T join(CompletableFuture<T> future) {
    try {
      return future.join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof PindownException cause) {
        throw new PindownException(cause.reason(), String.valueOf(cause.getMessage()), cause);
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  void stop() {
    stopped = true;
    wake();
  }

  boolean isCurrent() {
    return lock.isHeldByCurrentThread();
  }

  void requireMayBlock() {
    if (isCurrent()) {
      throw new PindownException(
          Reason.INVALID_STATE,
          "This call would block the messenger's thread. Use the form that returns a future, or"
              + " wrap the handler in Handler.blocking.");
    }
  }

  /**
   * Keeps the loop polling for a little longer. A large message takes longer than a spin, and where
   * the CPU moves its bytes, each sleep would pass that work to another thread and back.
   */
  void expectBulk() {
    bulkStarted = System.nanoTime();
  }

  /** Sets a timer; on the loop only. */
  Timer at(long deadline, Runnable action) {
    assert isCurrent();
    Timer timer = new Timer(deadline, timerCount++, action);
    timers.add(timer);
    return timer;
  }

  void cancel(@Nullable Timer timer) {
    assert isCurrent();
    if (timer != null) {
      timers.remove(timer);
    }
  }

  /** Runs a task on the loop, after the earlier ones. Once it has stopped, the caller does. */
  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    if (!isCurrent()) {
      wake();
      if (stopped) {
        finishWith(() -> {});
      }
    }
  }

  /** Runs a brief task on the loop, at once if the caller is on it, and waits for its result. */
  <T> T call(Supplier<T> task) {
    return isCurrent() ? task.get() : join(CompletableFuture.supplyAsync(task, this));
  }

  void invoke(Runnable task) {
    var _ = join(CompletableFuture.runAsync(task, isCurrent() ? Runnable::run : this));
  }

  /** Starts a job for a caller that will wait for it, and polls for a moment if it may. */
  void startAndPoll(Runnable start, CompletableFuture<?> done) {
    if (!takeLock()) {
      execute(start);
      return;
    }
    try {
      runTasks();
      start.run();
      // The acknowledgement of a reply leaves with the next call, or when the standby is over.
      var _ = spinUntil(() -> done.isDone() || !callersMayPoll, CALLER_SPIN_NANOS);
    } finally {
      lock.unlock();
      if (jobs > 0 || !tasks.isEmpty()) {
        wake();
      }
    }
  }

  /** Takes the lock for a caller. If the loop's thread is about to stand by, it waits for that. */
  private boolean takeLock() {
    if (!callersMayPoll || stopped) {
      return false;
    }
    callerPolled = true;
    try {
      return lock.tryLock()
          || (serving && mayStandBy() && lock.tryLock(SPIN_NANOS, TimeUnit.NANOSECONDS));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private void wake() {
    if (!woken.getAndSet(true) && !Thread.currentThread().equals(thread)) {
      LockSupport.unpark(thread);
    }
  }

  private void run(Consumer<PindownException> onStop) {
    try {
      while (!stopped) {
        woken.set(false);
        // A caller that has the lock wakes this thread if it leaves any work.
        long sleep = !mayStandBy() && lock.tryLock() ? serve() : STANDBY_NANOS;
        callerPolled = false;
        if (!woken.get() && !stopped) {
          var _ = Thread.interrupted(); // a handler may have left it set
          LockSupport.parkNanos(this, sleep);
        }
      }
      finishWith(() -> onStop.accept(new PindownException(Reason.CLOSED, Messenger.CLOSED)));
    } catch (Throwable e) {
      LOG.log(System.Logger.Level.ERROR, "A messenger has failed, and is closed.", e);
      var cause = new PindownException(Reason.CLOSED, "The messenger was closed by " + e, e);
      finishWith(() -> onStop.accept(cause));
    }
  }

  private void finishWith(Runnable last) {
    lock.lock();
    try {
      stopped = true;
      last.run();
      runTasks();
    } finally {
      lock.unlock();
    }
  }

  private boolean mayStandBy() {
    return callerPolled && jobs == 0 && tasks.isEmpty();
  }

  /** Works until nothing has happened for a while, unlocks, and returns for how long to sleep. */
  private long serve() {
    serving = true;
    try {
      if (spinUntil(() -> stopped || mayStandBy(), SPIN_NANOS)) {
        return STANDBY_NANOS;
      }
      woken.set(false);
      armed = true;
      if (!queues.stream().allMatch(queue -> queue.maySleep(this::wake)) || !tasks.isEmpty()) {
        return 0;
      }
      return timers.isEmpty() ? LONGEST_NANOS : timers.first().deadline - System.nanoTime();
    } finally {
      serving = false;
      lock.unlock();
    }
  }

  /**
   * Runs the loop until the condition holds, or returns false once it has been idle for a while.
   * After a long time of work it sits out a longer pause, for at most an eighth more CPU.
   */
  private boolean spinUntil(BooleanSupplier condition, long shortestPause) {
    if (armed) {
      // Wakes the thread if a caller is here. Left armed, a queue has a second thread polling it.
      queues.forEach(queue -> queue.work.wakeUp());
      armed = false;
    }
    long start = System.nanoTime();
    for (long now = start, busy = start; ; now = System.nanoTime()) {
      busy = step(now) ? now : busy;
      if (condition.getAsBoolean()) {
        return true;
      }
      if (now - busy > Math.clamp((busy - start) / 8, shortestPause, LONGEST_SPIN_NANOS)
          && now - bulkStarted > LONGEST_SPIN_NANOS) {
        return false;
      }
    }
  }

  /** Does what is due, and returns whether there was anything. */
  private boolean step(long now) {
    boolean worked = runTasks();
    for (DomainQueue queue : queues) {
      worked |= queue.poll();
    }
    while (!timers.isEmpty() && timers.first().deadline - now <= 0) {
      timers.removeFirst().action.run();
      worked = true;
    }
    return worked;
  }

  private boolean runTasks() {
    boolean worked = false;
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      task.run();
      worked = true;
    }
    return worked;
  }
}
