/**
 * The data path, which is the same for every driver: checks, holds on regions, depths, splitting,
 * order, heartbeats, the end of a connection, and progress when nobody polls. An endpoint and a
 * work queue each own one {@code Queue}, and differ only in how they hand out completions.
 *
 * <p>An {@code Operation} is <em>submitted</em> by the user, <em>posted</em> to the driver in one
 * or more pieces as there is room, <em>done</em> when every piece is reported or the connection has
 * ended, and then <em>taken</em> into an {@code Outcome}, which frees its slot and its regions.
 *
 * <p>A {@code QueueConnection} is <em>broken</em> once its cause is known, and <em>ended</em> once
 * the driver's connection is closed. Only then does its work fail, so the buffer of failed work is
 * free even if the device has crashed.
 *
 * <p>One lock guards a queue and all that it owns. The driver is called under it, except in the
 * steps that set up a connection. User code and deregistration never run under it, so an arena can
 * close on another thread while a handler blocks.
 *
 * <p>An {@link Error} under the lock breaks every connection of the queue, with that Error as the
 * cause. {@code QueueLock} does this, so no other code here needs a handler for one.
 *
 * <p>The hot path allocates nothing, and stores few references, since the collector's write barrier
 * can cost as much as a lock.
 */
package io.pindown.core.internal.queue;
