package io.pindown.ffi.internal.verbs.call;

import static io.pindown.ffi.internal.os.Downcalls.unchecked;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.verbs.ibv_context;
import io.pindown.ffi.internal.generated.verbs.ibv_context_ops;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * Posting and polling. In C these functions are inline, and call the provider through a table in
 * the context. Pointers are passed as numbers, so that a call allocates and checks nothing.
 *
 * <p>Where the provider never blocks, the calls are critical ones. Those save the JVM's change of
 * thread state, but every other thread that needs a safepoint waits for them.
 */
public final class DataPathCalls {
  private final long postSend;
  private final long postReceive;
  private final long postSharedReceive;
  private final long bindWindow;
  private final long poll;
  private final long requestNotification;
  private final boolean criticalPosts;
  private final boolean criticalPolls;

  /** Reads a context's table. The flags say which calls are known never to block. */
  public DataPathCalls(MemorySegment context, boolean criticalPosts, boolean criticalPolls) {
    MemorySegment table = ibv_context.ops(context);
    this.postSend = ibv_context_ops.post_send(table).address();
    this.postReceive = ibv_context_ops.post_recv(table).address();
    this.postSharedReceive = ibv_context_ops.post_srq_recv(table).address();
    this.bindWindow = ibv_context_ops.bind_mw(table).address();
    this.poll = ibv_context_ops.poll_cq(table).address();
    this.requestNotification = ibv_context_ops.req_notify_cq(table).address();
    this.criticalPosts = criticalPosts;
    this.criticalPolls = criticalPolls;
  }

  /** Calls {@code ibv_post_send}, which returns 0 or an error. */
  public int postSend(long qp, long requests, long rejected) {
    return post(postSend, qp, requests, rejected);
  }

  /** Calls {@code ibv_post_recv}, which returns 0 or an error. */
  public int postReceive(long qp, long requests, long rejected) {
    return post(postReceive, qp, requests, rejected);
  }

  /** Calls {@code ibv_post_srq_recv}, which returns 0 or an error. */
  public int postSharedReceive(long srq, long requests, long rejected) {
    return post(postSharedReceive, srq, requests, rejected);
  }

  /** Calls {@code ibv_bind_mw}, which returns 0 or an error. The provider must have it. */
  public int bindWindow(long qp, long window, long request) {
    return post(bindWindow, qp, window, request);
  }

  /** Calls {@code ibv_poll_cq}, which returns a count, or a negative error. */
  public int poll(long cq, int most, long completions) {
    MemorySegment function = MemorySegment.ofAddress(poll);
    try {
      return criticalPolls
          ? (int) Critical.POLL.invokeExact(function, cq, most, completions)
          : (int) Plain.POLL.invokeExact(function, cq, most, completions);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Calls {@code ibv_req_notify_cq} for any next completion, which returns 0 or an error. */
  public int requestNotification(long cq) {
    try {
      return (int) Plain.NOTIFY.invokeExact(MemorySegment.ofAddress(requestNotification), cq, 0);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /**
   * Says that one of these calls failed. The results -1 (mthca, for any bad request) and -2 (the
   * polls of mthca, mlx4 and mlx5) are not error numbers.
   */
  public static String describeFailure(String call, int result) {
    return result == -1 || result == -2
        ? call + " failed"
        : String.valueOf(new ErrnoException(call, Math.abs(result)).getMessage());
  }

  private int post(long address, long queue, long requests, long rejected) {
    MemorySegment function = MemorySegment.ofAddress(address);
    try {
      return criticalPosts
          ? (int) Critical.POST.invokeExact(function, queue, requests, rejected)
          : (int) Plain.POST.invokeExact(function, queue, requests, rejected);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  private static MethodHandle linkPost(Linker.Option... options) {
    return Linker.nativeLinker()
        .downcallHandle(FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG), options);
  }

  private static MethodHandle linkPoll(Linker.Option... options) {
    return Linker.nativeLinker()
        .downcallHandle(FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_INT, JAVA_LONG), options);
  }

  private static final class Plain {
    static final MethodHandle POST = linkPost();
    static final MethodHandle POLL = linkPoll();
    static final MethodHandle NOTIFY =
        Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_INT));
  }

  private static final class Critical {
    static final MethodHandle POST = linkPost(Linker.Option.critical(false));
    static final MethodHandle POLL = linkPoll(Linker.Option.critical(false));
  }
}
