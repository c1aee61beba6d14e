package io.pindown.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.util.concurrent.SingleThreadEventExecutor;
import io.pindown.Transfer;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Ties a channel to its event loop. The loop's selector does not know the channel, so work is
 * passed to the loop as tasks, and a hook closes the channel when the loop shuts down.
 */
final class LoopBinding {
  private final Channel channel;
  private final Runnable shutdownHook = this::closeForShutdown;
  private volatile @Nullable Thread closingThread;

  LoopBinding(Channel channel) {
    this.channel = channel;
  }

  void register(ChannelPromise promise) {
    if (channel.eventLoop() instanceof SingleThreadEventExecutor loop) {
      loop.addShutdownHook(shutdownHook);
    }
    promise.trySuccess();
  }

  void deregister() {
    if (channel.eventLoop() instanceof SingleThreadEventExecutor loop) {
      loop.removeShutdownHook(shutdownHook);
    }
  }

  /** Passes a task to the channel's loop, and returns false if that has shut down. */
  boolean execute(Runnable task) {
    try {
      // The channel may move to another loop meanwhile.
      channel
          .eventLoop()
          .execute(() -> {
            if (channel.eventLoop().inEventLoop() || !execute(task)) {
              task.run();
            }
          });
      return true;
    } catch (RejectedExecutionException _) {
      return false;
    }
  }

  /** Passes a task to the loop when a transfer is done, or at once if there is none. */
  void executeAfter(@Nullable Transfer transfer, Runnable task) {
    if (transfer == null) {
      var _ = execute(task);
    } else {
      var _ = transfer.completion().whenComplete((_, _) -> execute(task));
    }
  }

  /** Runs on the loop a task that completes the promise, and fails the promise if it throws. */
  ChannelFuture complete(ChannelPromise promise, Runnable task) {
    if (!channel.eventLoop().inEventLoop()) {
      channel
          .eventLoop()
          .execute(() -> {
            var _ = complete(promise, task);
          });
      return promise;
    }
    try {
      task.run();
    } catch (RuntimeException e) {
      promise.tryFailure(e);
    }
    return promise;
  }

  /** Runs a close that may wait for the peer, off the loop. */
  void startClosingThread(Runnable close) {
    Thread thread = Thread.ofVirtual().unstarted(close);
    closingThread = thread;
    thread.start();
  }

  boolean isClosingThread() {
    return Thread.currentThread().equals(closingThread);
  }

  private void closeForShutdown() {
    channel.unsafe().close(channel.unsafe().voidPromise());
    // As a task, so that all channels of the loop have begun to close before it waits for one.
    var _ = execute(this::awaitClosed);
  }

  private void awaitClosed() {
    Thread thread = closingThread;
    try {
      if (thread != null) {
        thread.join();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
