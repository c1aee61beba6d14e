/**
 * Moving data: the SPI's queue and connections, on reliable-connection queue pairs.
 *
 * <p>{@code VerbsQueue} owns the completion queues and turns work completions into reports. Each
 * {@code VerbsConnection} owns a {@code QueuePair}. Sends are gathered in the queue's one {@code
 * SendBatch}, and receives are posted at once.
 *
 * <p>A connection is new, then connected, then closed, and it may break in either of the first two
 * states. A broken connection is reported by the next poll. Once the provider has rejected a post,
 * later work is dropped.
 *
 * <p>There are no locks, because the SPI serializes the calls on a queue. Only {@code connect} and
 * the device's events come from other threads, and they reach the queue through {@code
 * Breakage.breakOff} alone.
 */
package io.pindown.ffi.internal.verbs.queue;
