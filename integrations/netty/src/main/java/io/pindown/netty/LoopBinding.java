package io.pindown.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.util.concurrent.SingleThreadEventExecutor;
import io.pindown.Transfer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Ties a channel to its event loop. The loop's selector does not know the channel, so work is
 * passed to the loop as tasks, and a hook closes the channel when the loop shuts down.
 */
final class LoopBinding {
  private final Channel channel;
  private final Runnable shutdownHook = this::closeForShutdown;
  private CompletableFuture<?> closing = CompletableFuture.completedFuture(null);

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

  /** Runs on the loop, at once if the caller is on it, a task that completes the promise. */
  ChannelFuture complete(ChannelPromise promise, Consumer<ChannelPromise> task) {
    if (channel.eventLoop().inEventLoop()) {
      task.accept(promise);
    } else {
      channel.eventLoop().execute(() -> task.accept(promise));
    }
    return promise;
  }

  /** Runs a close that may wait for the peer, off the loop. */
  void startClosing(Runnable close) {
    closing = CompletableFuture.runAsync(close, Thread::startVirtualThread);
  }

  private void closeForShutdown() {
    channel.unsafe().close(channel.unsafe().voidPromise());
    // As a task, so that all channels of the loop have begun to close before it waits for one.
    var _ = execute(closing::join);
  }
}
