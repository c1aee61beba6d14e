package io.pindown.spi;

/**
 * A request for a {@link DriverQueue}.
 *
 * @param sharedReceiveDepth the most shared receives that are posted at once. If it is above 0, the
 *     connections take their receives from the queue and have none of their own.
 * @param maxConnections the most connections that the queue will have: 1 for an endpoint's queue,
 *     and otherwise {@code Integer.MAX_VALUE}
 * @param onReady what to call after {@link DriverQueue#arm}. It only wakes a thread, so any thread
 *     may call it, holding any lock.
 */
public record QueueRequest(int sharedReceiveDepth, int maxConnections, Runnable onReady) {}
