package io.pindown.ffi.internal.verbs.queue;

import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.QueueRequest;
import java.util.Arrays;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The completion queues of one {@link VerbsQueue}. Not every provider can resize a queue, so when
 * all are taken another is added, four times as large as the last. That keeps them few to poll.
 */
final class CompletionQueues {
  private static final int FIRST_SIZE = 1024;

  /** 4 MiB of pinned memory on mlx5. mthca's provider refuses more than twice this, in silence. */
  private static final int LARGEST_SIZE = 1 << 16;

  private final DeviceContext device;
  private final QueueRequest request;
  private final IntConsumer onError;
  private CompletionQueue[] all = {};
  private @Nullable CompletionQueue only;

  CompletionQueues(DeviceContext device, QueueRequest request, IntConsumer onError) {
    this.device = device;
    this.request = request;
    this.onError = onError;
  }

  /** Returns the queues. The array is never changed, and must not be. */
  CompletionQueue[] all() {
    return all;
  }

  /** Returns the queue if there is exactly one, as there usually is. */
  @Nullable CompletionQueue only() {
    return only;
  }

  private void set(CompletionQueue[] queues) {
    all = queues;
    only = queues.length == 1 ? queues[0] : null;
  }

  /** Returns a queue with room for a connection's requests. The caller reserves that room. */
  CompletionQueue withRoomFor(int requests) {
    // All the shared receives may complete in any one of the queues.
    int needed = requests + request.sharedReceiveDepth();
    for (CompletionQueue queue : all) {
      if (queue.hasRoomFor(needed)) {
        return queue;
      }
    }
    int grown =
        all.length == 0 ? FIRST_SIZE + needed - requests : 4 * all[all.length - 1].entries();
    int wanted =
        request.maxConnections() == 1
            ? needed
            : Math.min(grown, Math.min(LARGEST_SIZE, device.limits().maxCompletions()));
    CompletionQueue[] more = Arrays.copyOf(all, all.length + 1);
    more[all.length] = create(Math.max(needed, wanted), needed);
    set(more);
    return all[all.length - 1];
  }

  /** Destroys a queue that no connection uses. One that the device keeps is tried again later. */
  void destroyIfUnused(CompletionQueue queue) {
    if (queue.isUnused()) {
      CompletionQueue[] rest =
          Arrays.stream(all).filter(each -> each != queue).toArray(CompletionQueue[]::new);
      if (queue.destroy() == 0) {
        set(rest);
      }
    }
  }

  /** Destroys them all, and returns 0 or the last error. */
  int destroy() {
    int error = 0;
    for (CompletionQueue queue : all) {
      int result = queue.destroy();
      error = result == 0 ? error : result;
    }
    set(new CompletionQueue[0]);
    return error;
  }

  /** Settles for less room to grow where pinned memory is short. */
  private CompletionQueue create(int wanted, int needed) {
    for (int entries = wanted; ; entries = Math.max(needed, entries / 4)) {
      try {
        return new CompletionQueue(device, entries, request.onReady(), onError);
      } catch (ErrnoException e) {
        if (e.errno() != ErrnoException.ENOMEM || entries == needed) {
          throw e;
        }
      }
    }
  }
}
